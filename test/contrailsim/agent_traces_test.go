package contrailsim_test

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/vishvananda/netlink"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// addShape adds the path of each element of a page, with its type.
func addShape(shape map[string]bool, page string) {
	var path []string
	for decoder := xml.NewDecoder(strings.NewReader(page)); ; {
		switch token, _ := decoder.Token(); token := token.(type) {
		case nil:
			return
		case xml.StartElement:
			path = append(path, token.Name.Local)
			kind := ""
			if len(token.Attr) > 0 && token.Name.Local != "list" {
				kind = token.Attr[0].Value
			}
			shape[strings.Join(path, "/")+" "+kind] = true
		case xml.EndElement:
			path = path[:len(path)-1]
		}
	}
}

func recordedShape(t *testing.T) map[string]bool {
	files, err := filepath.Glob("testdata/traces/*.jsonl")
	testbed.Must(t, err)
	shape := map[string]bool{}
	for _, file := range files {
		data, err := os.ReadFile(file)
		testbed.Must(t, err)
		for line := range strings.Lines(string(data)) {
			var exchange struct{ Reply string }
			testbed.Must(t, json.Unmarshal([]byte(line), &exchange))
			addShape(shape, exchange.Reply)
		}
	}
	return shape
}

func TestPagesOfRoutesAndFlowsHaveOnlyWhatWasRecorded(t *testing.T) {
	t.Parallel()
	testbed.Isolate(t, func() {
		recorded := recordedShape(t)
		veth := &netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: "tap0", Flags: net.FlagUp}, PeerName: "peer0"}
		testbed.Must(t, netlink.LinkAdd(veth))
		testbed.Must(t, netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: "peer0"}}))
		c := start(t, contrailsim.Options{})
		pod, vmi := c.pod(web)
		c.plug(pod)
		prefix := pod.Interfaces[0].Addresses[0].Prefix
		end := netip.AddrPortFrom(prefix.Addr(), 80)
		c.Agent.AddFlows(vmi, contrailsim.Flow{Protocol: 6, Source: end, Destination: end, DeniedBy: "a:b"})
		numberOn := func(page, field string) string {
			body, _ := c.do(c.Agent.Introspect, "GET "+page, "")
			return regexp.MustCompile(`<` + field + ` [^>]*>(\d+)<`).FindStringSubmatch(body)[1]
		}
		routes := "/Snh_Inet4UcRouteReq?vrf_index=" + numberOn("/Snh_VrfListReq", "ucindex")
		record := fmt.Sprintf("/Snh_FetchFlowRecord?sip=%s&dip=%[1]s&src_port=80&dst_port=80&protocol=6&nh=", end.Addr())
		for page, holds := range map[string]string{
			"/Snh_ItfReq?uuid=" + vmi: "flow_key_idx",
			"/Snh_VrfListReq":         "ucindex",
			fmt.Sprintf("%s&src_ip=%s&prefix_len=32", routes, prefix.Addr()):                         "tap0",
			fmt.Sprintf("%s&src_ip=%s&prefix_len=%d", routes, prefix.Masked().Addr(), prefix.Bits()): "discard",
			"/Snh_NextKFlowReq?flow_handle=0":                                                        "FwPolicy",
			"/Snh_KFlowReq?flow_idx=0":                                                               "FwPolicy",
			record + numberOn("/Snh_ItfReq?uuid="+vmi, "flow_key_idx"):                               "a:b",
			record + "0": "FlowErrorResp",
		} {
			body, _ := c.do(c.Agent.Introspect, "GET "+page, "")
			testbed.AssertSays(t, body, holds)
			shape := map[string]bool{}
			addShape(shape, body)
			for element := range shape {
				if !recorded[element] {
					t.Errorf("%s has %s, which no recording has", page, element)
				}
			}
		}
	})
}
