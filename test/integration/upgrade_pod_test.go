package integration

import (
	"net/netip"
	"testing"

	types100 "github.com/containernetworking/cni/pkg/types/100"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// upgradeKind is a way in which a pod gets its network.
type upgradeKind struct {
	releases   []contrailsim.Release // all, if empty
	lookup     string
	standalone bool
	networks   []string
	delegated  bool // a meta-plugin makes one call for each of the networks
}

// onNodes calls onNodesOf for each of our releases.
func (k upgradeKind) onNodes(t *testing.T, body func(*testing.T, *testbed.Node)) {
	t.Helper()
	t.Parallel()
	for _, commit := range releasedCommits {
		t.Run(commit, func(t *testing.T) { k.onNodesOf(t, commit, body) })
	}
}

// onNodesOf runs body on a node of each of the kind's Contrail releases, with a released plugin installed.
func (k upgradeKind) onNodesOf(t *testing.T, commit string, body func(*testing.T, *testbed.Node)) {
	t.Helper()
	t.Parallel()
	buildReleases(t)
	testbed.EachRelease(t, upgradeOptions, func(t *testing.T, node *testbed.Node) {
		installRelease(t, node, commit)
		if k.standalone {
			node.Config = node.Config.With("network", blue)
		} else if k.lookup != "" {
			node.Config = node.Config.With("lookup", k.lookup)
		}
		body(t, node)
	}, k.releases...)
}

// upgradedPod is one sandbox, with what a runtime remembers of it.
type upgradedPod struct {
	*testbed.Sandbox
	upgradeKind
	node    *testbed.Node
	results []*types100.Result // one for each call
}

func (k upgradeKind) newPod(t *testing.T, node *testbed.Node, name string) *upgradedPod {
	t.Helper()
	if k.standalone {
		return &upgradedPod{Sandbox: newContainer(t, node), upgradeKind: k, node: node}
	}
	return &upgradedPod{Sandbox: node.MustPod(t, name, k.networks...), upgradeKind: k, node: node}
}

// attachReleased waits for the ports, since the released ADD returns before they carry traffic.
func (k upgradeKind) attachReleased(t *testing.T, node *testbed.Node, name string) *upgradedPod {
	t.Helper()
	p := k.newPod(t, node, name)
	p.add(t)
	p.AssertRecovers(t, p.gateways()...)
	return p
}

// calls prepares the calls that a runtime makes for one verb.
func (p *upgradedPod) calls(verb string) []*testbed.Call {
	first := p.node.Call(verb, p.Sandbox)
	if !p.delegated {
		return []*testbed.Call{first}
	}
	second := p.node.Call(verb, p.Sandbox)
	second.IfName, second.Config = "net1", second.Config.Set("name", "blue")
	first.Binary, second.Binary = p.node.Tool(genie), p.node.Tool(genie)
	return []*testbed.Call{first, second}
}

func (p *upgradedPod) run(t *testing.T, call *testbed.Call) *types100.Result {
	t.Helper()
	result, err := call.Run()
	if err != nil {
		t.Fatalf("%s %s of %s: %v", call.Verb, call.IfName, p.Sandbox, err)
	}
	return result
}

func (p *upgradedPod) add(t *testing.T) {
	t.Helper()
	for _, call := range p.calls("ADD") {
		p.results = append(p.results, p.run(t, call))
	}
}

func (p *upgradedPod) check(t *testing.T) {
	t.Helper()
	for i, call := range p.calls("CHECK") {
		p.run(t, call.After(p.results[i]))
	}
}

func (p *upgradedPod) del(t *testing.T) {
	t.Helper()
	for _, call := range p.calls("DEL") {
		p.run(t, call)
	}
}

// replace starts the pod again in a new sandbox, which takes its ports over and
// keeps them through the old one's late DEL. A standalone container keeps its
// ID instead, and its old namespace is gone by then.
func (p *upgradedPod) replace(t *testing.T) *upgradedPod {
	t.Helper()
	next := &upgradedPod{Sandbox: p.node.MustSandbox(t, p.Pod), upgradeKind: p.upgradeKind, node: p.node}
	if p.standalone {
		testbed.Must(t, p.Destroy())
		next.ContainerID = p.ContainerID
	}
	next.add(t)
	stop := next.KeepPinging(t, next.gateways()...)
	if !p.standalone {
		p.del(t)
	}
	next.check(t)
	stop()
	return next
}

func (p *upgradedPod) addresses() []netip.Addr {
	return p.each(func(ip *types100.IPConfig) string { return ip.Address.IP.String() })
}

func (p *upgradedPod) gateways() []netip.Addr {
	return p.each(func(ip *types100.IPConfig) string { return ip.Gateway.String() })
}

func (p *upgradedPod) each(pick func(*types100.IPConfig) string) []netip.Addr {
	var addrs []netip.Addr
	for _, result := range p.results {
		for _, ip := range result.IPs {
			addrs = append(addrs, netip.MustParseAddr(pick(ip)))
		}
	}
	return addrs
}
