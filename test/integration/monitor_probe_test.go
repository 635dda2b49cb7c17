package integration

import (
	"encoding/json"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/net/dns/dnsmessage"

	"github.com/opencontrail/cni/internal/podprobe/protocol"
	"github.com/opencontrail/cni/test/testbed"
)

func runProbe(t *testing.T, pod *testbed.Sandbox, args ...string) (out testbed.Outcome) {
	t.Helper()
	testbed.Must(t, pod.Do(func() (err error) {
		out, err = testbed.Execute(testbed.Command(testbed.Monitor, append([]string{"probe"}, args...)...))
		return err
	}))
	return out
}

// assertProbe runs a probe as kubectl opencontrail test does.
func assertProbe(t *testing.T, pod *testbed.Sandbox, want protocol.Outcome, says string, args ...string) (result protocol.Result) {
	t.Helper()
	out := runProbe(t, pod, append([]string{"--json"}, args...)...)
	testbed.Must(t, json.Unmarshal([]byte(out.Stdout), &result))
	testbed.AssertSame(t, "the outcome of "+out.String(), want, result.Outcome)
	testbed.AssertSame(t, "whether it exits 0", want == protocol.Passed, out.Status == 0)
	testbed.AssertSays(t, result.Detail, says)
	return result
}

func served(addr netip.Addr) string { return netip.AddrPortFrom(addr, 8080).String() }

// serveProbes has the pod answer under its name. When the test ends, a SIGTERM must stop it cleanly.
func serveProbes(t *testing.T, pod *testbed.Sandbox) {
	t.Helper()
	raise(t, pod.Netlink, "lo") // as a runtime does
	server := testbed.Command(testbed.Monitor, "probe", "serve", pod.Pod.Name)
	testbed.Must(t, pod.Do(server.Start))
	t.Cleanup(func() {
		testbed.Must(t, server.Process.Signal(syscall.SIGTERM))
		testbed.Must(t, server.Wait())
	})
	testbed.Eventually(t, "the pod listens", func() bool {
		var sockets []byte
		testbed.Must(t, pod.Do(func() (err error) {
			sockets, err = os.ReadFile("/proc/thread-self/net/tcp6")
			return err
		}))
		return strings.Contains(string(sockets), ":1F90 ")
	})
}

// filter runs iptables, or ip6tables, in the pod.
func filter(t *testing.T, pod *testbed.Sandbox, family netip.Addr, rule string) {
	t.Helper()
	program := toolPath(t, "iptables")
	if family.Is6() {
		program = toolPath(t, "ip6tables")
	}
	testbed.Must(t, pod.Do(testbed.Command(program, strings.Fields(rule)...).Run))
}

func TestProbeConnectTellsBlockedFromWrong(t *testing.T) {
	onNodeWith(t, testbed.Options{Sim: dualStackPods}, func(node *testbed.Node) {
		web, db := attach(t, node, "web"), attach(t, node, "db")
		assertProbe(t, web, protocol.Blocked, "connection refused", "connect", served(db.IPs()[0]), "db")
		serveProbes(t, db)
		for _, addr := range db.IPs() {
			assertProbe(t, web, protocol.Passed, "db answers at "+served(addr), "connect", served(addr), "db")
			assertProbe(t, web, protocol.Failed, `answered "db", and so is not cache`, "connect", served(addr), "cache")
			filter(t, db, addr, "-A INPUT -p tcp -j DROP")
			assertProbe(t, web, protocol.Blocked, "no answer from "+served(addr), "connect", served(addr), "db")
		}

		// A connection that comes about was not denied, however little follows.
		var mute net.Listener
		testbed.Must(t, web.Do(func() (err error) {
			mute, err = net.Listen("tcp", ":8080")
			return err
		}))
		defer mute.Close()
		assertProbe(t, attach(t, node, "cache"), protocol.Failed, "took the connection", "connect", served(web.IPs()[0]), "web")
	})
}

func TestProbeDatagramSendsWhatTheRouteAllows(t *testing.T) {
	for name, c := range map[string]struct {
		configured, sent int
	}{"by default": {0, 1450}, "with mtu": {1400, 1400}} {
		t.Run(name, func(t *testing.T) {
			onNodeWith(t, testbed.Options{Sim: dualStackPods}, func(node *testbed.Node) {
				if c.configured != 0 {
					node.Configure(t, node.Config.With("mtu", c.configured))
				}
				web, db := attach(t, node, "web"), attach(t, node, "db")
				assertProbe(t, web, protocol.Failed, "not even a small datagram", "datagram", served(db.IPs()[0]), "db")
				serveProbes(t, db)
				for _, addr := range db.IPs() {
					filter(t, db, addr, fmt.Sprintf("-A INPUT -m length --length %d:65535 -j DROP", c.sent+1))
					assertProbe(t, web, protocol.Passed, fmt.Sprintf("a packet of %d bytes reaches", c.sent), "datagram", served(addr), "db")
					filter(t, db, addr, fmt.Sprintf("-A INPUT -m length --length %d -j DROP", c.sent))
					assertProbe(t, web, protocol.Failed, fmt.Sprintf("a packet of %d bytes does not", c.sent), "datagram", served(addr), "db")
				}
			})
		})
	}
}

// The second try would pass in fragments, if the probe heeded what the router has said to the first.
func TestProbeDatagramDoesNotLearnThePathsMTU(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		web, db := node.MustPod(t, "web"), node.MustPod(t, "db")
		setSysctl(t, "ipv4/ip_forward", "1")
		setSysctl(t, "ipv6/conf/all/forwarding", "1")
		routeThroughNode(t, web, 1, 1500)
		routeThroughNode(t, db, 2, 1400)
		serveProbes(t, db)
		for _, to := range []string{"10.85.2.2:8080", "[fd85:2::2]:8080"} {
			testbed.Eventually(t, "the links carry traffic", func() bool { return runProbe(t, web, "connect", to, "db").Status == 0 })
			for range 2 {
				assertProbe(t, web, protocol.Failed, "1500 bytes does not: the path has answered that it is too large", "datagram", to, "db")
			}
		}
	})
}

// routeThroughNode gives the pod a link to the node's own stack, with no plugin.
func routeThroughNode(t *testing.T, pod *testbed.Sandbox, subnet, mtu int) {
	t.Helper()
	namespace, err := os.Open(pod.Netns)
	testbed.Must(t, err)
	defer namespace.Close()
	veth := newVeth(fmt.Sprint("routed", subnet), "eth0")
	veth.MTU, veth.PeerNamespace = mtu, netlink.NsFd(namespace.Fd())
	testbed.Must(t, netlink.LinkAdd(veth))
	v4, v6 := fmt.Sprintf("10.85.%d.", subnet), fmt.Sprintf("fd85:%d::", subnet)
	raise(t, &netlink.Handle{}, veth.Name, v4+"1/24", v6+"1/64")
	raise(t, pod.Netlink, "eth0", v4+"2/24", v6+"2/64")
	for _, gateway := range []string{v4 + "1", v6 + "1"} {
		testbed.Must(t, pod.Netlink.RouteAdd(&netlink.Route{Gw: net.ParseIP(gateway)}))
	}
}

func TestProbeServeAnswersNoOtherDatagram(t *testing.T) {
	onNodeWith(t, testbed.Options{Sim: dualStackPods}, func(node *testbed.Node) {
		web, db := attach(t, node, "web"), attach(t, node, "db")
		serveProbes(t, db)
		var conn net.Conn
		testbed.Must(t, web.Do(func() (err error) {
			conn, err = net.Dial("udp", served(db.IPs()[0]))
			return err
		}))
		defer conn.Close()
		for _, datagram := range []string{strings.Repeat("x", 100), "open", "opencontrail opencontrail "} {
			_, err := conn.Write([]byte(datagram))
			testbed.Must(t, err)
		}
		testbed.Must(t, conn.SetDeadline(time.Now().Add(time.Minute)))
		answer := make([]byte, 100)
		size, err := conn.Read(answer)
		testbed.Must(t, err)
		testbed.AssertSame(t, "the first answer", "db got 26 bytes", string(answer[:size]))
	})
}

// answerDNS knows one name.
func answerDNS(socket net.PacketConn, name string, address [4]byte) {
	packet := make([]byte, 1500)
	for {
		size, client, err := socket.ReadFrom(packet)
		var message dnsmessage.Message
		if err != nil || message.Unpack(packet[:size]) != nil {
			return
		}
		message.Response, message.RecursionAvailable, message.RCode = true, true, dnsmessage.RCodeNameError
		if question := message.Questions[0]; question.Name.String() == name {
			header := dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class}
			message.RCode = dnsmessage.RCodeSuccess
			message.Answers = []dnsmessage.Resource{{Header: header, Body: &dnsmessage.AResource{A: address}}}
		}
		reply, _ := message.Pack() // the probe would miss its answer
		_, _ = socket.WriteTo(reply, client)
	}
}

func TestProbeResolveUsesThePodsSearchList(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		web, dns := attach(t, node, "web"), attach(t, node, "dns")
		server := dns.IPs()[0]
		settings := fmt.Sprintf("nameserver %s\nsearch demo.svc.site.test svc.site.test site.test\noptions ndots:5\n", server)
		testbed.Must(t, os.WriteFile("/etc/resolv.conf", []byte(settings), 0o644))
		result := assertProbe(t, web, protocol.Failed, "gave no answer", "resolve", "db.demo.svc", "10.96.0.7")
		testbed.AssertSame(t, "the name server", server.String()+":53", result.NameServer.String())

		var socket net.PacketConn
		testbed.Must(t, dns.Do(func() (err error) {
			socket, err = net.ListenPacket("udp", ":53")
			return err
		}))
		defer socket.Close()
		go answerDNS(socket, "db.demo.svc.site.test.", [4]byte{10, 96, 0, 7})
		assertProbe(t, web, protocol.Passed, "gives 10.96.0.7 for db.demo.svc", "resolve", "db.demo.svc", "10.96.0.7")
		assertProbe(t, web, protocol.Failed, "and not 10.96.0.8", "resolve", "db.demo.svc", "10.96.0.8")
		assertProbe(t, web, protocol.Failed, "does not know cache.demo.svc", "resolve", "cache.demo.svc", "10.96.0.7")
		assertProbe(t, web, protocol.Failed, "no name server was asked", "resolve", "10.96.0.7", "10.96.0.7")
	})
}

func TestProbeRefusesABadCommandLine(t *testing.T) {
	onNode(t, func(*testbed.Node) {
		for line, says := range map[string]string{
			"":                         "is not a command",
			"gateway now":              "is not a command",
			"connect 10.0.0.1 db":      `"10.0.0.1" is not an ADDRESS:PORT`,
			"resolve db.demo.svc none": `"none"`,
			"--loud gateway":           "-loud",
		} {
			out := testbed.MustExecute(t, testbed.Command(testbed.Monitor, strings.Fields("probe "+line)...))
			testbed.AssertSame(t, "the status of "+line, 2, out.Status)
			testbed.AssertSays(t, out.Stderr, says, "Commands:")
		}
	})
}
