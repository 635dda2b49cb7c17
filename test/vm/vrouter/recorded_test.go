//go:build vrouter

package vrouter

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
	"github.com/opencontrail/cni/test/vm/vrouter/controlnode"
)

// recordedObjects is where run.sh puts what a real config API held, in a cluster with two nodes.
const recordedObjects = "/opt/vrouter/objects.jsonl"

// recordedPods are in the namespace demo. A name is the pod's label "app", and the number of its node.
var recordedPods = map[string]struct {
	node    *machine
	address string
}{
	"web-1":    {node1, "10.47.255.252"},
	"web-2":    {node2, "10.47.255.251"},
	"client-1": {node1, "10.47.255.250"},
	"client-2": {node2, "10.47.255.249"},
	"other-1":  {node1, "10.47.255.248"},
	"db-2":     {node2, "10.47.255.247"},
}

func addressOf(pod string) netip.Addr { return netip.MustParseAddr(recordedPods[pod].address) }

// recordedCluster is the two nodes, while the control node serves the recorded objects.
type recordedCluster struct{ objects controlnode.Recorded }

// useRecordedCluster first applies the edits to each object.
func useRecordedCluster(t *testing.T, edits ...func(contrailsim.Document)) recordedCluster {
	t.Helper()
	objects, err := controlnode.ReadRecorded(recordedObjects)
	testbed.Must(t, err)
	for _, edit := range edits {
		for _, d := range objects {
			edit(d)
		}
	}
	useCluster(t, objects)
	for _, m := range bothNodes {
		await(t, "vhost0 of "+m.name+" is on the network ip-fabric", func() bool {
			instance, err := instanceOfVhost(m, nothing{})
			testbed.Must(t, err)
			return instance == "default-domain:default-project:ip-fabric:ip-fabric"
		})
	}
	routeThroughVhost(t)
	return recordedCluster{objects}
}

var instanceOfVhost = onEitherNode("instanceOfVhost", func(nothing) (string, error) {
	names, err := introspect("Snh_ItfReq?name=vhost0", "vrf_name")
	if len(names) == 0 {
		return "", err
	}
	return names[0], nil
})

// newPod gives a recorded pod a sandbox on its node.
func (c recordedCluster) newPod(t *testing.T, name string) placedPod {
	t.Helper()
	for uid, d := range c.objects {
		if d.Type == "virtual-machine" && strings.HasSuffix(d.Name, "__demo__"+name) {
			return recordedPods[name].node.newSandbox(t, contrailsim.Pod{Namespace: "demo", Name: name, UID: uid})
		}
	}
	t.Fatalf("the recording has no pod %s", name)
	return placedPod{}
}

func (c recordedCluster) runningPod(t *testing.T, name string) placedPod {
	t.Helper()
	p := c.newPod(t, name)
	c.add(t, p, nil)
	return p
}

// add runs ADD with this config, or else with the node's.
func (recordedCluster) add(t *testing.T, p placedPod, config testbed.Config) {
	t.Helper()
	added, err := p.run("ADD", config)
	testbed.Must(t, err)
	testbed.AssertSame(t, "the addresses of "+p.Name, []netip.Addr{addressOf(p.Name)}, testbed.AddressesIn(added))
}
