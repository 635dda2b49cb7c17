package trace_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/opencontrail/cni/internal/flows"
	"github.com/opencontrail/cni/internal/trace"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// Each recording is the pages that one trace read from a real agent, in test/vm/vrouter.
const recordings = "../../test/contrailsim/testdata/traces/"

// replay returns a node whose agent answers as recorded. Its ports are sound, and it has a control node.
// The edits are pairs of old and new text, of which the first occurrence is replaced.
func replay(t *testing.T, name string, edits ...string) trace.Node {
	t.Helper()
	data, err := os.ReadFile(recordings + name + ".jsonl")
	if err != nil {
		t.Fatal(err)
	}
	recording := string(data)
	for edit := range slices.Chunk(edits, 2) {
		recording = strings.Replace(recording, edit[0], edit[1], 1)
	}
	node := trace.Node{
		Inspect:     func(context.Context, *flows.Port) trace.PortState { return trace.PortState{} },
		ControlNode: func(context.Context) trace.ControlState { return trace.ControlState{Address: "192.0.2.10"} },
	}
	replies := map[string]string{}
	for line := range strings.Lines(recording) {
		var exchange struct{ Page, Reply string }
		if err := json.Unmarshal([]byte(line), &exchange); err != nil {
			t.Fatal(err)
		}
		replies[exchange.Page] = exchange.Reply
		if strings.HasPrefix(exchange.Page, "/Snh_ItfReq?uuid=") {
			node.Ports = append(node.Ports, portIn(exchange.Reply))
		}
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply, recorded := replies[r.RequestURI]
		if !recorded && r.URL.Path != "/Snh_PingReq" { // trace hangs up on that one
			t.Errorf("the recording has no %s", r.RequestURI)
		}
		fmt.Fprint(w, reply)
	}))
	t.Cleanup(server.Close)
	node.Pages = func(context.Context) (*vrouter.Introspect, error) {
		return vrouter.NewIntrospect(server.Listener.Addr().String()), nil
	}
	return node
}

// portIn names a port after its VMI, as kube-manager names that after the pod.
func portIn(page string) *flows.Port {
	field := func(name string) string {
		return regexp.MustCompile(`<` + name + ` [^>]*>([^<]*)<`).FindStringSubmatch(page)[1]
	}
	vmi := field("config_name")
	pod, _, _ := strings.Cut(vmi[strings.LastIndex(vmi, ":")+1:], "__")
	p := &flows.Port{Pod: pod, IfName: "eth0", VMI: field("uuid"), Network: field("vn_name"), Running: true}
	p.Routes = []netip.Prefix{netip.MustParsePrefix("0.0.0.0/0")}
	for name, bits := range map[string]int{"ip_addr": 12, "ip6_addr": 64} {
		if addr := netip.MustParseAddr(field(name)); !addr.IsUnspecified() {
			p.Addresses = append(p.Addresses, netip.PrefixFrom(addr, bits))
		}
	}
	return p
}

func TestTracesOfTheRealAgent(t *testing.T) {
	for name, c := range map[string]struct {
		source, destination string // with the probe's port, as recorded
		cause               trace.Cause
		says                []string
	}{
		"tunnel": {"client-1:65506", "10.47.255.251:80", trace.Clear, []string{
			"a tunnel to node 203.0.113.3 (MPLSoUDP)", "none on this node", "opencontrail trace 10.47.255.250:65506 10.47.255.251:80.",
		}},
		"reset":                    {"client-1:62205", "203.0.113.3:22", trace.Clear, []string{"passes"}},
		"no-route":                 {"client-1", "10.47.255.251:80", trace.NoRoute, []string{"only its route to 10.32.0.0/12, which discards"}},
		"service-without-backends": {"client-1", "10.96.0.80:80", trace.NoBackends, []string{"no backend announces it"}},
		"service-arriving": {"10.47.255.250:62130", "10.96.0.80:80", trace.Clear, []string{
			"route back   10.47.255.250/32", "the destination 10.96.0.80:80 becomes web-2:8080\n",
		}},
		"service-two-backends": {"client-1:61001", "10.96.0.80:80", trace.Clear, []string{
			"one of 2: this node, web-1 through tap4dcb76e78929; a tunnel to node 203.0.113.3\n", "becomes web-1:8080", "is clear; if",
		}},
		"service-wrong-port": {"client-1:64358", "10.96.0.80:8080", trace.Dropped, []string{"has no such port"}},
		"network-policy":     {"client-2:64686", "10.47.255.247:80", trace.Denied, []string{"to db-2:80 is denied by firewall policy k8s-denyall; a NetworkPolicy"}},
		"security-group": {"[fd00:32:1:0:ffff:ffff:ffff:fffc]:64909", "[fd00:32:1:0:ffff:ffff:ffff:fff9]:80", trace.Denied, []string{
			"denied by security group default-domain:guarded:default;",
		}},
		"lost-probe": {"10.47.255.250:62454", "10.47.255.251:80", trace.Dropped, []string{"check that the fabric"}},
		"way-back":   {"other-1", "10.47.255.247", trace.Unknown, []string{"The policy is unknown", "no earlier packet has left a flow"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			request := trace.Request{Source: mustParse(t, c.source), Destination: mustParse(t, c.destination)}
			report, err := trace.Run(t.Context(), replay(t, name), request)
			if err != nil {
				t.Fatal(err)
			}
			var text strings.Builder
			report.Print(&text)
			if report.Cause != c.cause {
				t.Errorf("the cause is %q, want %q:\n%s", report.Cause, c.cause, &text)
			}
			for _, part := range c.says {
				if !strings.Contains(text.String(), part) {
					t.Errorf("want %q in:\n%s", part, &text)
				}
			}
		})
	}
}

func TestATunnelsRouteIsNotTrustedWithoutAControlNode(t *testing.T) {
	node := replay(t, "tunnel")
	node.ControlNode = func(context.Context) trace.ControlState { return trace.ControlState{Away: errors.New("away")} }
	report, err := trace.Run(t.Context(), node, trace.Request{Source: mustParse(t, "client-1:65506"), Destination: mustParse(t, "10.47.255.251:80")})
	if err != nil || report.Cause != trace.NoControlNode {
		t.Errorf("got %+v, %v", report, err)
	}
}

// The first port of each recording is the one whose flow is looked for.
func TestAPortWithItsPolicyDisabled(t *testing.T) {
	for name, c := range map[string]struct {
		source, destination string
		cause               trace.Cause
	}{
		"tunnel":         {"client-1", "10.47.255.251:80", trace.Clear},
		"network-policy": {"client-2:64686", "10.47.255.247:80", trace.Denied}, // the receiver's still applies
		"lost-probe":     {"10.47.255.250:62454", "10.47.255.251:80", trace.Unknown},
	} {
		node := replay(t, name, ">Enable</policy>", ">Disable</policy>")
		report, err := trace.Run(t.Context(), node, trace.Request{Source: mustParse(t, c.source), Destination: mustParse(t, c.destination)})
		if err != nil || report.Cause != c.cause {
			t.Errorf("%s: got %+v, %v; want %s", name, report, err, c.cause)
		}
	}
}
