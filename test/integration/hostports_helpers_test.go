package integration

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/containernetworking/plugins/pkg/netlinksafe"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/linkup"
	"github.com/opencontrail/cni/test/testbed"
)

const (
	installedPortmap = testbed.BinDir + "/portmap"
	builtPortmap     = testbed.BuildDir + "/portmap"

	webPorts = `[{"hostPort": 8080, "containerPort": 80, "protocol": "tcp"}, {"hostPort": 5353, "containerPort": 53, "protocol": "udp"}]`
	// The node's host ports, as another machine reaches them.
	webPort4, webPort6 = "198.51.100.1:8080", "[fd00:f::1]:8080"
	dnsPort4, dnsPort6 = "198.51.100.1:5353", "[fd00:f::1]:5353"
)

var backends = []string{"iptables", "nftables"}

// hostPortNode is a node with a vhost0 on its pods' network, and another machine beside it.
// As on a real vRouter, a pod's packet passes the node's stack only if it is for the node's address.
type hostPortNode struct {
	*testbed.Node
	t       *testing.T
	backend string
	outside *testbed.Sandbox
}

// onEachBackend runs body on a node that has iptables, and on one that has only nft. Pods have the given subnets.
func onEachBackend(t *testing.T, body func(*testing.T, *hostPortNode), subnets ...string) {
	t.Helper()
	t.Parallel()
	for _, backend := range backends {
		t.Run(backend, func(t *testing.T) { onHostPortNode(t, backend, func(n *hostPortNode) { body(t, n) }, subnets...) })
	}
}

func onHostPortNode(t *testing.T, backend string, body func(*hostPortNode), subnets ...string) {
	t.Helper()
	if subnets == nil {
		subnets = []string{"10.1.0.0/24"}
	}
	pods := contrailsim.Network{Name: "pods", Subnets: contrailsim.Subnets(subnets...), Forwarding: contrailsim.L2L3, DualStackPods: true}
	onNodeWithBackend(t, backend, withNetworks(pods), func(n *hostPortNode) {
		n.wireVHost()
		body(n)
	})
}

func onNodeWithBackend(t *testing.T, backend string, opts testbed.Options, body func(*hostPortNode)) {
	t.Helper()
	for _, tool := range []string{"iptables", "ip6tables", "iptables-save", "nft"} {
		toolPath(t, tool)
	}
	onNodeWith(t, opts, func(node *testbed.Node) {
		n := &hostPortNode{Node: node, t: t, backend: backend, outside: newContainer(t, node)}
		testbed.Must(t, os.Setenv("PATH", sbinPath)) // for a portmap that libcni runs
		n.wireOutside()
		if backend == "nftables" {
			hideTool(t, "iptables")
		}
		body(n)
	})
}

const sbinPath = "/usr/local/sbin:/usr/sbin:/sbin:/usr/bin:/bin"

func toolPath(t *testing.T, name string) string {
	t.Helper()
	for _, dir := range filepath.SplitList(sbinPath) {
		if path := filepath.Join(dir, name); exists(path) {
			return path
		}
	}
	t.Fatalf("the tests of host ports need %s in %s; on Debian, install the packages iptables and nftables", name, sbinPath)
	return ""
}

// hideTool makes a program of the machine unusable in this node's mount namespace.
func hideTool(t *testing.T, name string) (restore func()) {
	t.Helper()
	path, err := filepath.EvalSymlinks(toolPath(t, name))
	testbed.Must(t, err)
	testbed.Must(t, unix.Mount("/dev/null", path, "", unix.MS_BIND, ""))
	return func() { testbed.Must(t, unix.Unmount(path, 0)) }
}

func setSysctl(t *testing.T, name, value string) {
	t.Helper()
	testbed.Must(t, os.WriteFile("/proc/sys/net/"+name, []byte(value), 0o644))
}

// wireOutside connects the other machine.
func (n *hostPortNode) wireOutside() {
	t := n.t
	// The simulator's bridge is in the node's namespace, and must not show the node's rules its frames.
	for _, name := range []string{"bridge/bridge-nf-call-iptables", "bridge/bridge-nf-call-ip6tables"} {
		if exists("/proc/sys/net/" + name) {
			setSysctl(t, name, "0")
		}
	}
	setSysctl(t, "ipv4/ip_forward", "0") // a namespace inherits the machine's
	setSysctl(t, "ipv6/conf/default/accept_dad", "0")

	host := &netlink.Handle{}
	namespace, err := os.Open(n.outside.Netns)
	testbed.Must(t, err)
	defer namespace.Close()
	testbed.Must(t, netlink.LinkAdd(&netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: "fabric", TxQLen: -1}, PeerName: "wire", PeerNamespace: netlink.NsFd(namespace.Fd())}))
	raise(t, host, "fabric", "198.51.100.1/24", "198.51.100.3/24", "fd00:f::1/64")
	raise(t, n.outside.Netlink, "wire", "198.51.100.2/24", "fd00:f::2/64")
	testbed.Must(t, linkup.Await(host, "fabric"))
	testbed.Must(t, linkup.Await(n.outside.Netlink, "wire"))
}

// wireVHost puts vhost0 on the pods' network, in place of the simulator's own, which carries nothing.
func (n *hostPortNode) wireVHost() {
	t := n.t
	testbed.Must(t, netlink.LinkDel(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: contrailsim.VHost}}))
	links, err := netlinksafe.LinkList()
	testbed.Must(t, err)
	bridge := links[slices.IndexFunc(links, func(l netlink.Link) bool { return l.Type() == "bridge" })]

	host := &netlink.Handle{}
	testbed.Must(t, netlink.LinkAdd(newVeth("vhost0", "simvhost")))
	setSysctl(t, "ipv6/conf/simvhost/disable_ipv6", "1")
	port := raise(t, host, "simvhost")
	testbed.Must(t, netlink.LinkSetMaster(port, bridge))
	raise(t, host, "vhost0", "10.1.0.100/24", "fd00:1::100/64")
	testbed.Must(t, linkup.Await(host, "simvhost", "vhost0"))
}

func raise(t *testing.T, handle *netlink.Handle, name string, addresses ...string) netlink.Link {
	t.Helper()
	link, err := netlinksafe.Handle{Handle: handle}.LinkByName(name)
	testbed.Must(t, err)
	testbed.Must(t, handle.LinkSetUp(link))
	for _, text := range addresses {
		address, err := netlink.ParseAddr(text)
		testbed.Must(t, err)
		address.Flags = unix.IFA_F_NODAD
		testbed.Must(t, handle.AddrAdd(link, address))
	}
	return link
}

// mapping is a call as a runtime makes it for a pod with these host ports.
func (n *hostPortNode) mapping(verb string, s *testbed.Sandbox, mappings string) *testbed.Call {
	call := n.Call(verb, s)
	call.Config = call.Config.Patch(`{"runtimeConfig": {"portMappings": ` + mappings + `}}`)
	return call
}

// web attaches a pod that has webPorts.
func (n *hostPortNode) web(name string) *testbed.Sandbox {
	n.t.Helper()
	s := n.MustPod(n.t, name)
	mustRun(n.t, n.mapping("ADD", s, webPorts))
	serveID(n.t, s)
	return s
}

// serveID has a sandbox answer TCP on port 80 and UDP on port 53 with its container's ID.
func serveID(t *testing.T, s *testbed.Sandbox) {
	t.Helper()
	var listener net.Listener
	var socket net.PacketConn
	testbed.Must(t, s.Do(func() (err error) {
		if listener, err = net.Listen("tcp", "[::]:80"); err == nil {
			socket, err = net.ListenPacket("udp", "[::]:53")
		}
		return err
	}))
	t.Cleanup(func() { _, _ = listener.Close(), socket.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = io.WriteString(conn, s.ContainerID)
			_ = conn.Close()
		}
	}()
	go func() {
		buffer := make([]byte, 16)
		for _, from, err := socket.ReadFrom(buffer); err == nil; _, from, err = socket.ReadFrom(buffer) {
			_, _ = socket.WriteTo([]byte(s.ContainerID), from)
		}
	}()
}

// askID asks once, from a sandbox or with nil from the node. Its UDP always comes from the same
// port, so that an entry which the kernel has kept for an earlier pod would show.
func askID(from *testbed.Sandbox, network, address string) (string, error) {
	const limit = 10 * time.Second
	dialer := net.Dialer{Timeout: limit}
	if network == "udp" {
		dialer.LocalAddr = &net.UDPAddr{Port: 4000}
	}
	var conn net.Conn
	dial := func() (err error) {
		conn, err = dialer.Dial(network, address)
		return err
	}
	var err error
	if from == nil {
		err = dial()
	} else {
		err = from.Do(dial)
	}
	if err != nil {
		return "", err
	}
	defer conn.Close()
	if network == "udp" {
		_, err = conn.Write([]byte("who?"))
	}
	id := make([]byte, 64)
	err = errors.Join(err, conn.SetDeadline(time.Now().Add(limit)))
	_, readErr := io.ReadFull(conn, id)
	return string(id), errors.Join(err, readErr)
}

func assertAnswers(t *testing.T, want, from *testbed.Sandbox, network, address string) {
	t.Helper()
	if id, err := askID(from, network, address); err != nil || id != want.ContainerID {
		t.Fatalf("%s %s: want an answer from %s, got %.12q (%v)", network, address, want, id, err)
	}
}

func (n *hostPortNode) assertServes(s *testbed.Sandbox) {
	n.t.Helper()
	assertAnswers(n.t, s, n.outside, "tcp", webPort4)
	assertAnswers(n.t, s, n.outside, "udp", dnsPort4)
}

func (n *hostPortNode) assertClosed(network, address string) {
	n.t.Helper()
	if id, err := askID(n.outside, network, address); !errors.Is(err, unix.ECONNREFUSED) {
		n.t.Fatalf("%s %s: want the node to refuse, got %.12q (%v)", network, address, id, err)
	}
}

// rules lists the chains and the rules that belong to a container. portmap's shared ones stay for good.
func (n *hostPortNode) rules() (rules []string) {
	n.t.Helper()
	listings, mark := [][]string{{"iptables-save"}, {"ip6tables-save"}}, "CNI-DN-"
	if n.backend == "nftables" {
		listings, mark = [][]string{{"nft", "list", "table", "ip", "cni_hostport"}, {"nft", "list", "table", "ip6", "cni_hostport"}}, ` comment "`
	}
	for _, args := range listings {
		out, err := exec.Command(toolPath(n.t, args[0]), args[1:]...).CombinedOutput()
		if err != nil && !strings.Contains(string(out), "No such file or directory") {
			n.t.Fatalf("%q: %v\n%s", args, err, out)
		}
		for line := range strings.Lines(string(out)) {
			if strings.Contains(line, mark) {
				rules = append(rules, fmt.Sprint(args, " ", strings.TrimSpace(line)))
			}
		}
	}
	return rules
}

// assertRulesOnlyFor demands that each container's rule is this one's, and that none is there twice.
func (n *hostPortNode) assertRulesOnlyFor(s *testbed.Sandbox) {
	n.t.Helper()
	rules := n.rules()
	forwards := 0
	for i, rule := range rules {
		if slices.Contains(rules[:i], rule) || strings.Contains(rule, "comment") && !strings.Contains(rule, s.ContainerID) {
			n.t.Errorf("this rule is there twice, or is not for %s: %s", s, rule)
		}
		if strings.Contains(rule, netip.AddrPortFrom(s.IPs()[0], 80).String()) {
			forwards++
		}
	}
	if forwards != 1 {
		n.t.Errorf("%d rules lead to the pod's port 80:\n%s", forwards, strings.Join(rules, "\n"))
	}
}

func (n *hostPortNode) assertNothingLeft() {
	n.t.Helper()
	testbed.AssertSame(n.t, "the containers' rules", nil, n.rules())
	n.assertNoPortLeft()
}

func (n *hostPortNode) assertNoPortLeft() {
	n.t.Helper()
	var wire []string
	if n.outside != nil {
		wire = append(wire, "link wire in "+n.outside.String())
	}
	assertInventory(n.t, n.Node, wire)
}

// replacePortmap puts a script in portmap's place, in which $real is the real one. The
// plugin's questions about masqAll go to the real one.
func replacePortmap(t *testing.T, lines string) (restore func()) {
	t.Helper()
	place := func(content string) {
		testbed.Must(t, os.Remove(installedPortmap))
		testbed.Must(t, os.WriteFile(installedPortmap, []byte(content), 0o755))
	}
	place("#!/bin/sh\nreal=" + builtPortmap + "\n[ $CNI_CONTAINERID = probe ] && exec $real\n" + lines + "\n")
	return func() { place(readFile(t, builtPortmap)) }
}
