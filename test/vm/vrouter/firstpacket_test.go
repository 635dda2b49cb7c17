//go:build vrouter

package vrouter

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	wire "github.com/opencontrail/cni/pkg/vrouter"
	"github.com/opencontrail/cni/test/bench/firstpacket"
	"github.com/opencontrail/cni/test/testbed"
)

// BenchmarkFirstPacket has each pod ping another on the node.
func BenchmarkFirstPacket(b *testing.B) {
	bench := &firstpacket.Bench{Node: node, BurstSize: 12, Plugins: []firstpacket.Plugin{
		{Name: "opencontrail", Binary: node.Plugin(), Config: func() testbed.Config { return node.Config }},
	}}
	if _, err := os.Stat(peerBinary); err == nil {
		const name = "10-contrail.conf" // it reads this file as well as stdin
		testbed.Must(b, node.WriteConfig(name, testbed.FlatConfig))
		b.Cleanup(func() { testbed.Must(b, os.Remove(filepath.Join(testbed.ConfDir, name))) })
		bench.Plugins = append(bench.Plugins, firstpacket.Official(peerBinary)...)
	}
	for _, c := range firstpacket.Cases {
		b.Run(c.Name, func(b *testing.B) {
			begin(b)
			neighbour, _ := runningPod(b)
			bench.Ready = func(pods []*testbed.Sandbox) error { awaitConfig(b, pods); return nil }
			bench.Deleted = func(pods []*testbed.Sandbox) error { discard(b, pods); return nil }
			for round := 0; b.Loop(); round++ {
				testbed.Must(b, bench.Round(c, round, neighbour.IPs()[0]))
			}
		})
	}
	bench.Report(os.Stdout)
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
	for _, s := range pods {
		// Removed sooner, its address would go to the next pod while the neighbour still has its MAC.
		b.Cleanup(func() { node.Sim.RemovePod(s.Pod.UID) })
		testbed.Must(b, s.Destroy())
		await(b, "the agent has served the DELETE", func() bool { return stateOf(b, s.VMI()) != "Active" })
	}
}
