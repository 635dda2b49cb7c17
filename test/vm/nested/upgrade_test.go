//go:build nested

package nested

import (
	"bytes"
	"os/exec"
	"testing"

	types100 "github.com/containernetworking/cni/pkg/types/100"

	"github.com/opencontrail/cni/test/testbed"
)

// releasedPlugin is where run.sh puts the last release's binary.
const releasedPlugin = "/released/opencontrail"

func TestPodsOfTheReleasedPluginCarryOn(t *testing.T) {
	eachRelease(t, func(t *testing.T, node *testbed.Node) {
		web, replaced, lost := taggedPod(t, node, "web", 10), taggedPod(t, node, "replaced", 11), taggedPod(t, node, "lost", 12)
		added := map[*testbed.Sandbox]*types100.Result{}
		for _, s := range []*testbed.Sandbox{web, replaced, lost} {
			add := node.Call("ADD", s)
			add.Binary = releasedPlugin
			result, err := add.Run()
			testbed.Must(t, err)
			added[s] = result
			s.AssertRecovers(t, s.Gateways()...) // the released ADD does not wait for its port
		}
		stop := web.KeepPinging(t, web.Gateways()[0])

		for s, result := range added {
			testbed.Must(t, node.Check(s, result))
		}
		testbed.Must(t, node.WriteConfig("11-opencontrail.conf", node.Config))
		out, err := exec.Command(node.Plugin(), "ports").CombinedOutput()
		if err != nil || bytes.Count(out, []byte("demo/")) != len(added) {
			t.Errorf("want %d sound ports, got the error %v and:\n%s", len(added), err, out)
		}

		next := node.MustSandbox(t, replaced.Pod)
		node.MustAdd(t, next)
		testbed.Must(t, node.Del(replaced))
		next.AssertReaches(t, web.IPs()[0])

		_, vlan := links(t, lost)
		testbed.Must(t, lost.Destroy())
		_, err = node.Call("GC", nil).Run()
		testbed.Must(t, err)
		assertGone(t, vlan)

		stop()
		delAll(t, node, web, next)
	})
}
