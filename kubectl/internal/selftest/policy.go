package selftest

import "context"

// policyPaths are the connections that tell a policy at work from a network that is broken, or open.
type policyPaths struct {
	allowed   probe // from the client to the guarded pod
	denied    probe // from the second client to the guarded pod
	unguarded probe // from the second client to another pod on the guarded one's node
}

// checkPolicy guards a pod that no other check uses, since in Contrail a policy also shuts out the pod's own node.
func (r *run) checkPolicy(ctx context.Context) finding {
	paths := policyPaths{
		allowed:   connect(r.client, portOf(r.guarded), r.guarded),
		denied:    connect(r.secondClient, portOf(r.guarded), r.guarded),
		unguarded: connect(r.secondClient, portOf(r.server), r.server),
	}
	return paths.check(ctx, r.prober, func() error { return r.objects.createPolicy(ctx, "guarded", "client") })
}

func (paths policyPaths) check(ctx context.Context, p prober, createPolicy func() error) finding {
	if found := p.all(ctx, paths.allowed, paths.denied, paths.unguarded); !found.isOK() {
		return found.leavesUnchecked("the path does not work even with no policy")
	}
	if err := createPolicy(); err != nil {
		return unseen("not checked: %v", err)
	}
	return p.until(ctx, "the NetworkPolicy to take effect", func() finding { return paths.look(ctx, p) })
}

// look tries the denied path before and after the others, so that an outage that ends or
// begins in between cannot pass for the policy. kube-manager adds the deny before the allow.
func (paths policyPaths) look(ctx context.Context, p prober) finding {
	if found := paths.isDenied(ctx, p); !found.isOK() {
		return found
	}
	if found := p.once(ctx, paths.allowed); !found.isOK() {
		return found.withMeaning("the policy also stops the pod that it allows")
	}
	if found := p.once(ctx, paths.unguarded); !found.isOK() {
		return found.withMeaning("the denied pod has also lost a pod that the policy does not select")
	}
	return paths.isDenied(ctx, p)
}

func (paths policyPaths) isDenied(ctx context.Context, p prober) finding {
	found := p.once(ctx, paths.denied)
	switch {
	case found.blocked:
		return ok("it lets one pod in, and stops another that got in before")
	case found.isOK():
		return failed("%s still gets in, though the policy denies it; check that kube-manager runs, and read its log",
			paths.denied.from.name).withTrace(paths.denied.toTrace)
	}
	return found
}
