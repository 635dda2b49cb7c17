package contrailsim_test

import (
	"net"
	"os"
	"regexp"
	"testing"

	"github.com/vishvananda/netlink"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

var activityFields = []string{"active", "ipv4_active", "l2_active", "ip6_active"}

// assertPage compares the type and the value of some fields of an introspect page with a recording's.
func (c *client) assertPage(request, recording string, fields ...string) {
	c.t.Helper()
	recorded, err := os.ReadFile("testdata/" + recording)
	testbed.Must(c.t, err)
	page, _ := c.do(c.Agent.Introspect, "GET "+request, "")
	for _, field := range fields {
		element := regexp.MustCompile(`<` + field + ` type="(\w+)"[^>]*>([^<]*)<`)
		want, got := element.FindStringSubmatch(string(recorded)), element.FindStringSubmatch(page)
		if want == nil || got == nil {
			c.t.Fatalf("%s is missing from %s or from %s", field, recording, page)
		}
		testbed.AssertSame(c.t, field+" of "+recording, want[1:], got[1:])
	}
}

func TestPagesShowTheModeAsRecorded(t *testing.T) {
	t.Parallel()
	testbed.Isolate(t, func() {
		veth := &netlink.Veth{LinkAttrs: netlink.NewLinkAttrs(), PeerName: "peer0"}
		veth.Name, veth.Flags = "tap0", net.FlagUp
		testbed.Must(t, netlink.LinkAdd(veth))
		testbed.Must(t, netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: "peer0"}}))
		for mode, recording := range map[contrailsim.Forwarding]string{
			contrailsim.L3: "l3", contrailsim.L2L3: "l2_l3", contrailsim.L2: "l2", "": "l2_l3",
		} {
			network := contrailsim.Network{Name: "blue", Subnets: contrailsim.Subnets("10.1.0.0/24"), Forwarding: mode}
			c := start(t, contrailsim.Options{Networks: []contrailsim.Network{network}})
			pod, vmi := c.pod(web)
			c.assertPage("/Snh_VnListReq?uuid="+pod.Interfaces[0].NetworkID, "vn-"+recording+".xml", "bridging", "ipv4_forwarding", "layer2_forwarding")
			c.plug(pod)
			c.assertPage("/Snh_ItfReq?uuid="+vmi, "interface-"+recording+".xml", activityFields...)
		}
	})
}

func TestTheAgentKnowsANetworkOnlyThroughAVM(t *testing.T) {
	c := start(t, contrailsim.Options{})
	pod, _ := c.pod(contrailsim.Pod{Name: "web", Unlinked: true})
	request := "GET /Snh_VnListReq?uuid=" + pod.Interfaces[0].NetworkID
	c.expect(c.Agent.Introspect, request, "", "200", "!VnSandeshData")
	c.agent("POST /port", portBody(pod, "tap0", 0), "200")
	c.expect(c.Agent.Introspect, request, "", "200", "VnSandeshData")
}

func TestThePodNetworksModeByRelease(t *testing.T) {
	for release, want := range map[contrailsim.Release]string{
		contrailsim.R32:   "!forwarding_mode",
		contrailsim.R41:   `"forwarding_mode":"l3"`,
		contrailsim.R51:   `"forwarding_mode":"l3"`,
		contrailsim.R2008: `"forwarding_mode":"l3"`,
	} {
		c := start(t, contrailsim.Options{Release: release})
		pod, _ := c.pod(web)
		c.api("GET /virtual-network/"+pod.Interfaces[0].NetworkID, "", "200", want)
	}
}
