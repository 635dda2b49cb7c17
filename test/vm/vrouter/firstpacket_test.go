//go:build vrouter

package vrouter

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	wire "github.com/opencontrail/cni/pkg/vrouter"
	"github.com/opencontrail/cni/test/bench/firstpacket"
	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// timedCases keep a run of 30 rounds within about four minutes. No name is part
// of another, so that -test.bench=FirstPacket/Burst selects one case.
var timedCases = []struct {
	name  string
	how   firstpacket.Case
	every int // rounds
}{
	{"Alone", firstpacket.Alone, 1},
	{"LateOne", firstpacket.AloneLate, 10},
	{"Burst", firstpacket.Burst, 6},
	{"LateMany", firstpacket.BurstLate, 30},
}

// BenchmarkFirstPacket has each new pod of node1 ping a pod on node2, on the l3 network.
func BenchmarkFirstPacket(b *testing.B) {
	bench := &firstpacket.Bench{Node: node, BurstSize: 12, Network: likeKubeManagers, Plugins: timedPlugins(b), Count: countRequests(b)}
	for _, c := range timedCases {
		c.how.Every = c.every
		b.Run(c.name, func(b *testing.B) {
			beginOnBoth(b)
			// With a pod on each, the nodes have the network and the tunnel, as those of a running cluster do.
			target := node2.runningPod(b, on(likeKubeManagers)).ips()[0]
			resident, _ := runningPod(b, on(likeKubeManagers))
			resident.AssertRecovers(b, target)

			bench.Ready = func(pods []*testbed.Sandbox) error { awaitConfig(b, pods); return nil }
			bench.Deleted = func(pods []*testbed.Sandbox) error { discard(b, pods); return nil }
			for round := 0; b.Loop(); round++ {
				testbed.Must(b, bench.Round(c.how, round, target))
			}
		})
	}
	bench.Report(os.Stdout)
}

func timedPlugins(b *testing.B) []firstpacket.Plugin {
	plugins := []firstpacket.Plugin{{Name: "opencontrail", Binary: node.Plugin(), Config: func() testbed.Config { return node.Config }}}
	if _, err := os.Stat(peerBinary); err != nil {
		return plugins
	}
	const name = "10-contrail.conf" // it reads this file as well as stdin
	testbed.Must(b, node.WriteConfig(name, testbed.FlatConfig))
	b.Cleanup(func() { testbed.Must(b, os.Remove(filepath.Join(testbed.ConfDir, name))) })
	for _, p := range firstpacket.Official(peerBinary) {
		p.Once = p.Sleeps
		plugins = append(plugins, p)
	}
	return plugins
}

func awaitConfig(b *testing.B, pods []*testbed.Sandbox) {
	for _, s := range pods {
		await(b, "the agent has the config of "+s.String(), func() bool {
			_, err := wire.NewClient(agentAddress).VMConfig(b.Context(), "k8s__demo__"+s.Pod.Name)
			return err == nil
		})
	}
	time.Sleep(200 * time.Millisecond) // the kernel frees the last namespace in the background
}

func discard(b *testing.B, pods []*testbed.Sandbox) {
	// On emulated processors a burst of DELs can outlast their wait for the agent, and stay pending.
	_, err := node.Call("GC", nil).Run()
	testbed.Must(b, err)
	testbed.Must(b, firstpacket.AtOnce(pods, (*testbed.Sandbox).Destroy))
	for _, s := range pods {
		node.Sim.RemovePod(s.Pod.UID)
		// A pod that is only planned takes the freed address, so that every timed pod has a fresh one.
		holder, err := node.Sim.PlanPod(contrailsim.Pod{Name: s.Pod.Name, Interfaces: []contrailsim.Interface{on(likeKubeManagers)}})
		testbed.Must(b, err)
		b.Cleanup(func() { node.Sim.RemovePod(holder.UID) })
	}
	for _, s := range pods {
		await(b, "the agent has served the DELETE", func() bool { return stateOf(b, s.VMI()) != "Active" })
	}
}
