package integration

import (
	"net"
	"strconv"
	"testing"

	"github.com/opencontrail/cni/test/testbed"
)

// wayOut names the link through which the container would send to an address far away.
func wayOut(t *testing.T, c *testbed.Sandbox, far string) string {
	t.Helper()
	routes, err := c.Netlink.RouteGet(net.ParseIP(far))
	if err != nil {
		return "none"
	}
	link, err := c.Netlink.LinkByIndex(routes[0].LinkIndex)
	testbed.Must(t, err)
	return link.Attrs().Name
}

func TestTheDefaultRouteMovesToTheEarliestNetworkThatRemains(t *testing.T) {
	t.Parallel()
	onStandaloneNodes(t, testbed.Options{}, func(t *testing.T, node *testbed.Node) {
		c, bystander := newContainer(t, node), attachContainer(t, node)
		joined := []string{blue, red, six, flat}
		run := func(verb string, i int) {
			t.Helper()
			call := node.Call(verb, c)
			call.IfName, call.Config = "eth"+strconv.Itoa(i), call.Config.Set("name", "net"+strconv.Itoa(9-i)).With("network", joined[i])
			_, err := call.Run()
			testbed.Must(t, err)
		}
		for i := range joined {
			run("ADD", i)
		}
		for i, want := range [][2]string{{"eth0", "eth0"}, {"eth1", "eth2"}, {"eth3", "eth2"}, {"eth3", "none"}} {
			testbed.AssertSame(t, "the ways out before eth"+strconv.Itoa(i)+" leaves", want, [2]string{wayOut(t, c, "203.0.113.9"), wayOut(t, c, "2001:db8::9")})
			run("CHECK", i)
			run("DEL", i)
		}
		testbed.Must(t, node.Del(bystander))
		node.AssertClean(t)
	})
}
