package gc

import (
	"context"
	"slices"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/store"
)

// removeStale looks at each attachment, and then at each port that has no record.
func (p *Pass) removeStale(ctx context.Context) error {
	keys, keysErr := p.Store.Keys()
	for _, key := range shuffled(keys) {
		if ctx.Err() == nil {
			p.removeIfStale(ctx, key)
		}
	}
	ids, ownersErr := p.Store.OwnedPorts()
	files, filesErr := p.Files.List()
	for _, vmi := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(ids, files)))) {
		if ctx.Err() == nil {
			p.removeIfUnrecorded(ctx, vmi)
		}
	}
	if !p.DryRun && p.seesUnrecorded(ids, files) {
		_ = p.Store.MarkPass(store.UnrecordedPass, p.Now.Boot)
	}
	err := fault.Join(keysErr, ownersErr, filesErr)
	// A pass that ran out of time while it was removing things is still due.
	if p.DryRun || p.Monitor || err != nil || ctx.Err() != nil && len(p.marked) > 0 {
		return err
	}
	_ = p.Store.MarkPass(store.CallPass, p.Now.Boot) // on a full disk, the next call looks again
	return nil
}

// seesUnrecorded reports whether a port file or, as in nested mode, only a link tells of a port that has no owner here.
func (p *Pass) seesUnrecorded(owned, files []string) bool {
	labelled, _ := port.AllLabelled()
	return slices.ContainsFunc(files, func(vmi string) bool { return !slices.Contains(owned, vmi) && p.hasOurFile(vmi) }) ||
		slices.ContainsFunc(labelled, func(l port.Labelled) bool { return !slices.Contains(owned, l.VMI) && l.StateDir == p.Config.StateDir })
}

// removeIfStale looks before it locks, so that a healthy pod's calls never wait for a pass.
func (p *Pass) removeIfStale(ctx context.Context, key store.Key) {
	if reason, err := p.whyStale(ctx, key); reason == "" && err == nil {
		return
	}
	found := Finding{Kind: Attachment, Name: key.String()}
	found.Err = p.locked(false, func(locks *store.Locks) error {
		ports, err := p.Lock(ctx, locks, key)
		if err != nil {
			return err
		}
		if found.Reason, err = p.whyStale(ctx, key); err != nil || found.Reason == "" {
			return err
		}
		if record, err := p.Store.Read(key); err == nil {
			found.Pod = record.Pod
		}
		return p.remove(found, key, ports)
	})
	p.note(found)
}

// whyStale returns the proof that no live pod needs an attachment, or "".
func (p *Pass) whyStale(ctx context.Context, key store.Key) (string, error) {
	record, unreadable := p.Store.Read(key)
	if !p.Store.Has(key) {
		return "", nil
	}
	// The list cannot know of an ADD that was started after this call.
	if p.Valid != nil && key.Network == p.Config.Name && !p.Valid[key] && (unreadable != nil || !record.Started.After(p.Now)) {
		return "the runtime does not list it", nil
	}
	ports, err := p.PortsOf(key)
	if err != nil {
		return "", err
	}
	reason := "another sandbox has taken its port"
	for _, owner := range ports {
		linked, err := link.Exists(link.HostName(owner.VMI))
		switch {
		case err != nil:
			return "", err
		case !p.Keeps(owner):
			continue
		case linked && unreadable == nil && p.Monitor && record.Ports[0].VLAN != 0:
			p.unjudged = true // only the runtime's mounts tell whether a nested pod is gone
			return "", nil
		case linked && (unreadable != nil || p.InUse(record)):
			return "", nil
		}
		reason = "its link is gone"
	}
	switch {
	case unreadable != nil:
		return "its record is unreadable, and it has no link", p.CheckSeesLinks(ctx)
	case record.Started.Boot != p.Now.Boot:
		return "it is from before the last reboot", nil
	case record.HostNetns != p.Netns:
		return "", nil
	}
	return reason, nil
}

// removeIfUnrecorded removes a port of ours whose record is lost, once its link is gone too.
func (p *Pass) removeIfUnrecorded(ctx context.Context, vmi string) {
	if !p.isUnrecorded(vmi) {
		return
	}
	found := Finding{Kind: Port, Name: vmi}
	found.Err = p.locked(false, func(locks *store.Locks) error {
		if err := locks.Take(ctx, vmi); err != nil || !p.isUnrecorded(vmi) {
			return err
		}
		found.Reason = "it has neither a record nor a link"
		if err := p.CheckSeesLinks(ctx); err != nil {
			return err
		}
		return p.remove(found, store.Key{}, []store.Owner{p.Witness(vmi)})
	})
	p.note(found)
}

// hasOurFile knows a port file for ours by its link's name, since one that the
// agent wrote for a POST that it served late names no owner.
func (p *Pass) hasOurFile(vmi string) bool {
	file, _ := p.Files.Read(vmi)
	return file.LinkName == link.HostName(vmi)
}

func (p *Pass) isUnrecorded(vmi string) bool {
	if linked, err := link.Exists(link.HostName(vmi)); linked || err != nil {
		return false
	}
	stored, owned := p.Store.Owner(vmi)
	_, pending := p.Store.Pending(vmi)
	// Only a config with a config API can finish a standalone port whose site is not known.
	adopt := p.hasOurFile(vmi) && (!contrail.IsStandalone(vmi) || len(p.Config.APIServer.Addresses) > 0)
	return (owned || adopt) && !pending && !p.Store.Has(stored.Key) && !p.Store.Has(p.Witness(vmi).Key)
}

// remove takes the ports off the node and leaves Contrail's part pending, so that a server that
// hangs cannot hold up the rest of the pass.
func (p *Pass) remove(found Finding, key store.Key, ports []store.Owner) error {
	if p.DryRun {
		return nil
	}
	p.Log.Info("reclaiming", "kind", found.Kind, "name", found.Name, "reason", found.Reason)
	p.marked = append(p.marked, ports...)
	noTime, cancel := context.WithCancel(context.Background())
	cancel()
	return p.RemoveAll(noTime, key, ports)
}

func (p *Pass) note(found Finding) {
	if found.Reason != "" || found.Err != nil {
		p.Findings = append(p.Findings, found)
	}
}
