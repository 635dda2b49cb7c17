package integration

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

func TestStatusFollowsContrail(t *testing.T) {
	onReleases(t, func(t *testing.T, node *testbed.Node) {
		status := node.Call("STATUS", nil)
		testbed.Must(t, run(status))

		node.Sim.Agent.Stop()
		testbed.AssertCNIError(t, run(status), testbed.CodePodsAtRisk, node.Sim.Agent.Addr())
		testbed.Must(t, node.Sim.Agent.Start())

		node.Sim.API.Stop()
		if node.Sim.Release == contrailsim.R32 {
			testbed.AssertCNIError(t, run(status), testbed.CodeCannotAdd, testbed.APIAddress)
		} else {
			testbed.Must(t, run(status)) // ADD does not need the config API
		}
		testbed.Must(t, node.Sim.API.Start())
		testbed.Must(t, run(status))
		node.AssertClean(t)
	})
}

func TestStatusSaysWhyAddWouldFail(t *testing.T) {
	type trouble struct {
		code  uint
		text  string
		cause func(*testing.T, *testbed.Node)
	}
	eachCase(t, map[string]trouble{
		"the agent hangs": {testbed.CodePodsAtRisk, "127.0.0.1:9091", func(_ *testing.T, node *testbed.Node) {
			node.Configure(t, node.Config.With("timeout", "300ms"))
			node.Sim.Agent.SetHook(always(contrailsim.Fault{Hang: true}))
		}},
		"the agent listens elsewhere": {testbed.CodePodsAtRisk, testbed.APIAddress + ":9091", func(_ *testing.T, node *testbed.Node) {
			node.Configure(t, node.Config.With("vrouter.ip", testbed.APIAddress))
		}},
		"the network is unknown": {testbed.CodeCannotAdd, "no-such-network", func(_ *testing.T, node *testbed.Node) {
			node.Configure(t, node.Config.With("network", "default-domain:default-project:no-such-network"))
		}},
		"no blocks are left": {testbed.CodeCannotAdd, "no space", func(t *testing.T, _ *testbed.Node) { mountDisk(t); fillDisk(t, blocks, 0) }},
		"no inodes are left": {testbed.CodeCannotAdd, "no space", func(t *testing.T, _ *testbed.Node) { mountDisk(t); fillDisk(t, inodes, 0) }},
		"the disk is read-only": {testbed.CodeCannotAdd, "read-only", func(t *testing.T, _ *testbed.Node) {
			testbed.Must(t, unix.Mount("tmpfs", diskDir, "tmpfs", unix.MS_RDONLY, ""))
		}},
	}, func(t *testing.T, node *testbed.Node, c trouble) {
		c.cause(t, node)
		testbed.AssertCNIError(t, run(node.Call("STATUS", nil)), c.code, c.text)
	})
}

// An agent leaks memory on each route that it lacks, and runtimes poll STATUS.
func TestStatusAsksAHealthyAgentOnlyForAPort(t *testing.T) {
	onReleases(t, func(t *testing.T, node *testbed.Node) {
		testbed.Must(t, run(node.Call("STATUS", nil)))
		if requests := node.Sim.Agent.Requests(); len(requests) != 1 || !requests[0].Is("GET", "/port/") {
			t.Errorf("STATUS sent %d requests, the last for %s", len(requests), requests[len(requests)-1].Path)
		}
	})
}
