package contrailsim_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// A member removes two ports. One has a floating IP of the member's project, and the other an admin's.
func TestRecordedFloatingIPsUnderRBAC(t *testing.T) {
	r := &apiReplay{client: start(t, contrailsim.Options{
		Keystone: recordedMember(), Networks: []contrailsim.Network{demoNetwork("blue", "ipam", "10.20.0.0/24")},
	})}
	r.Keystone.SetRules(contrailsim.Rules{"virtual-machine": "CRD", "virtual-machine-interface": "CRD", "instance-ip": "CRD", "ref-update": "C"})
	r.logIn("cni", "demo")
	// A real server names the kinds of referrer in no set order. The simulator goes by their uuids.
	r.ids = map[string]string{
		"42863a68-b33b-4871-a629-e73ffc4ee7c1": "f2863a68-b33b-4871-a629-e73ffc4ee7c1",
		"98196050-b6e0-4e3f-85ab-cd4214141cd7": r.AddProject("admin"),
		"['cni']":                              "['reader', 'member']",
	}
	r.ensure("virtual-machine", "b61cb3e2-2ee2-8f6e-bcb5-4290caccc09c", "vm", "")
	for owner, port := range map[string]struct{ vmi, ip, floating, address string }{
		"demo":  {"c7d9a755-3855-84f3-a7a8-cf09be44a550", "e70f1e55-41a2-80f8-9254-872bb2abde70", "f2863a68-b33b-4871-a629-e73ffc4ee7c1", "203.0.113.1"},
		"admin": {"40395215-72ac-8c35-a83d-a129f64231cb", "29c84004-d2b4-8586-bb31-78ec50aab55b", "4b19522f-47c8-4171-8730-f838cbc7f255", "203.0.113.2"},
	} {
		r.ensure("virtual-machine-interface", port.vmi, "cni-"+port.vmi, "blue")
		r.ensure("instance-ip", port.ip, "cni-"+port.ip, "blue")
		r.CreateFloatingIP(contrailsim.FloatingIP{Name: owner, UUID: port.floating, Address: netip.MustParseAddr(port.address), Owner: owner})
		testbed.Must(t, r.SetRef(port.ip, port.vmi))
		testbed.Must(t, r.SetRef(port.floating, port.vmi))
	}

	data, err := os.ReadFile("testdata/config-rbac-referrers.jsonl")
	testbed.Must(t, err)
	played := 0
	for line := range bytes.Lines(data) {
		var e struct {
			apiExchange
			Note     string
			Response json.RawMessage
		}
		testbed.Must(t, json.Unmarshal(line, &e))
		if !strings.HasPrefix(e.Note, "plugin teardown") {
			continue
		}
		e.Scenario, e.Body = e.Note, e.Response
		// This recording has no headers.
		e.Headers = map[string]string{"Content-Type": "text/html; charset=UTF-8"}
		if e.Status == http.StatusOK {
			e.Headers["Content-Type"] = "application/json"
		}
		r.play(r.API, e.apiExchange)
		played++
	}
	testbed.AssertSame(t, "the exchanges", 12, played)
}

func TestAnInterfaceListsItsFloatingIPsAsRecorded(t *testing.T) {
	recorded, err := os.ReadFile("testdata/interface-l3.xml")
	testbed.Must(t, err)
	c := start(t, contrailsim.Options{})
	pod, vmi := c.pod(web)
	c.plug(pod)
	for i, address := range []string{"10.96.0.80", "10.96.0.81"} {
		id := fmt.Sprint("00000000-0000-4000-8000-00000000000", i)
		c.CreateFloatingIP(contrailsim.FloatingIP{Name: address, UUID: id, Address: netip.MustParseAddr(address), OfService: true})
		testbed.Must(t, c.SetRef(id, vmi))
	}
	page, _ := c.do(c.Agent.Introspect, "GET /Snh_ItfReq?uuid="+vmi, "")
	listed := func(page string) []string {
		page = regexp.MustCompile(` identifier="\d+"`).ReplaceAllString(page, "")
		return regexp.MustCompile(`<fip_list [^>]*><list [^>]*>|<FloatingIpSandeshList><ip_addr [^<]*`).FindAllString(page, -1)
	}
	testbed.AssertSays(t, page, "10.96.0.81")
	testbed.AssertSame(t, "the list", listed(string(recorded)), listed(page))
}

func TestAListOfFloatingIPsIsFilteredByAddress(t *testing.T) {
	c := start(t, contrailsim.Options{})
	first := c.CreateFloatingIP(contrailsim.FloatingIP{Name: "a", Address: netip.MustParseAddr("203.0.113.1")})
	second := c.CreateFloatingIP(contrailsim.FloatingIP{Name: "b", Address: netip.MustParseAddr("203.0.113.2")})
	for _, value := range []string{"203.0.113.1", "%22203.0.113.1%22"} {
		c.api(fmt.Sprint("GET /floating-ips?filters=floating_ip_address==", value), "", "200", first, "!"+second)
	}
}
