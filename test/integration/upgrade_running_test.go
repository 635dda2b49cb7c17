package integration

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/opencontrail/cni/test/testbed"
)

// listedPort is what "ports --json" of the release says about an interface.
type listedPort struct {
	Pod, ContainerID, Network, IfName, HostLink, VM, VMI, VirtualNetwork, Created string

	Addresses []string
	Problems  map[string]string
}

func listPorts(t *testing.T, node *testbed.Node) []listedPort {
	t.Helper()
	var list struct{ Ports []listedPort }
	testbed.Must(t, json.Unmarshal([]byte(byHandWithConfig(t, node, "ports", "--json")), &list))
	return list.Ports
}

func TestRunningPodsLoseNoPacketAndCanBeRemoved(t *testing.T) {
	t.Parallel()
	for name, k := range map[string]upgradeKind{
		"agent":                  {lookup: "agent", releases: laterReleases},
		"apiserver":              {lookup: "apiserver"},
		"dual stack":             {networks: []string{blue}, releases: multiNetworkReleases},
		"standalone":             {standalone: true},
		"several interfaces":     {networks: []string{upgradePods, blue}, releases: multiNetworkReleases},
		"one interface per call": {networks: []string{upgradePods, blue}, delegated: true, releases: multiNetworkReleases},
	} {
		t.Run(name, func(t *testing.T) {
			k.onNodes(t, func(t *testing.T, node *testbed.Node) { upgradeUnderRunningPods(t, node, k) })
		})
	}
}

func upgradeUnderRunningPods(t *testing.T, node *testbed.Node, k upgradeKind) {
	web, db := k.attachReleased(t, node, "web"), k.attachReleased(t, node, "db")
	onlyThose := inventory(t, node)
	deleted, replaced, lost := k.attachReleased(t, node, "deleted"), k.attachReleased(t, node, "replaced"), k.attachReleased(t, node, "lost")
	everything, rows := inventory(t, node), listPorts(t, node)
	testbed.AssertSame(t, "the number of rows", 5*max(1, len(k.networks)), len(rows))
	stop := web.KeepPinging(t, append(web.gateways(), db.addresses()[0])...)

	upgrade(t, node)
	for _, p := range []*upgradedPod{web, db, deleted, replaced, lost} {
		p.check(t)
	}
	testbed.AssertSame(t, "the listed ports", rows, listPorts(t, node))
	byHandWithConfig(t, node, "gc")
	testbed.AssertSame(t, "the node after gc", afterMigration(everything), inventory(t, node))

	deleted.del(t)
	next := replaced.replace(t)
	next.AssertReaches(t, db.addresses()[0])
	next.del(t)
	testbed.Must(t, lost.Destroy())
	byHandWithConfig(t, node, "gc")
	testbed.AssertSame(t, "the node with two pods left", afterMigration(onlyThose), inventory(t, node))
	stop()

	node.RestartAgent(t)
	web.AssertReaches(t, db.addresses()[0])

	// The release's records do not say all that a port file does.
	files, err := filepath.Glob(testbed.PortsDir + "/*-*")
	testbed.Must(t, err)
	for _, file := range files {
		testbed.Must(t, os.Remove(file))
	}
	node.RestartAgent(t)
	web.AssertCannotReach(t, db.addresses()[0])
	byHandWithConfig(t, node, "repair")
	web.AssertRecovers(t, db.addresses()[0])
	web.check(t)

	web.del(t)
	db.del(t)
	node.AssertClean(t)
}
