package integration

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/containernetworking/cni/libcni"
	"github.com/containernetworking/plugins/pkg/netlinksafe"
	"github.com/vishvananda/netlink"

	"github.com/opencontrail/cni/test/testbed"
)

// runtimeWith describes a sandbox for libcni, with webPorts as the runtime's capability argument.
func runtimeWith(s *testbed.Sandbox) *libcni.RuntimeConf {
	runtime := s.Runtime()
	runtime.CapabilityArgs = map[string]any{"portMappings": json.RawMessage(webPorts)}
	return runtime
}

func TestHostPortWorksOnAPlainInstall(t *testing.T) {
	onEachBackend(t, func(t *testing.T, n *hostPortNode) {
		web, neighbour := n.MustPod(t, "web"), attach(t, n.Node, "neighbour")
		n.assertClosed("udp", dnsPort4) // the kernel remembers that, and has to forget it
		list := testbed.Config(readFile(t, configFile)).List()
		_, err := n.LibCNI().AddNetworkList(t.Context(), list, runtimeWith(web))
		testbed.Must(t, err)
		serveID(t, web)

		n.assertServes(web)
		assertAnswers(t, web, nil, "tcp", webPort4)
		assertAnswers(t, web, nil, "tcp", "127.0.0.1:8080")
		assertAnswers(t, web, neighbour, "tcp", "10.1.0.100:8080")
		assertAnswers(t, web, web, "tcp", "10.1.0.100:8080")
		n.assertRulesOnlyFor(web)
		testbed.AssertSays(t, doctor(t, n.Node, 0).with("ok").of("host ports"), installedPortmap, n.backend)

		testbed.Must(t, n.LibCNI().DelNetworkList(t.Context(), list, runtimeWith(web)))
		testbed.Must(t, n.Del(neighbour))
		n.assertClosed("tcp", webPort4)
		n.assertClosed("udp", dnsPort4)
		n.assertNothingLeft()
	})
}

func TestPodWithoutHostPortsRunsNoPortmap(t *testing.T) {
	onHostPortNode(t, "iptables", func(n *hostPortNode) {
		n.web("web")
		ran := t.TempDir() + "/ran"
		testbed.Must(t, os.Remove(installedPortmap))
		testbed.Must(t, os.WriteFile(installedPortmap, []byte("#!/bin/sh\n: > "+ran+"\n"), 0o755))
		for i, mappings := range []string{"null", "[]"} {
			plain := n.MustPod(t, fmt.Sprint("plain-", i))
			for _, verb := range []string{"ADD", "DEL", "DEL"} {
				n.AgeLastPass(t)
				mustRun(t, n.mapping(verb, plain, mappings))
			}
		}
		testbed.AssertSame(t, "portmap has run", false, exists(ran))
		_ = run(n.mapping("ADD", n.MustPod(t, "other"), webPorts))
		testbed.AssertSame(t, "portmap has run for host ports", true, exists(ran))
	})
}

func TestHostPortsOfADualStackPod(t *testing.T) {
	onEachBackend(t, func(t *testing.T, n *hostPortNode) {
		const only6 = `[{"hostPort": 8080, "containerPort": 80, "hostIP": "::"}]`
		setSysctl(t, "ipv6/conf/all/forwarding", "0")
		web := n.web("web")
		n.assertServes(web)
		n.assertClosed("tcp", webPort6)
		testbed.AssertSays(t, n.Log(), "the node does not forward IPv6")
		testbed.Must(t, n.Del(web))
		testbed.AssertCNIError(t, run(n.mapping("ADD", web, only6)), testbed.CodeUnsatisfied, "8080/tcp on ::", "net.ipv6.conf.all.forwarding")
		n.assertNothingLeft()

		setSysctl(t, "ipv6/conf/all/forwarding", "1")
		web = n.web("both")
		n.assertServes(web)
		assertAnswers(t, web, n.outside, "tcp", webPort6)
		assertAnswers(t, web, n.outside, "udp", dnsPort6)
		testbed.Must(t, n.Del(web))

		mustRun(t, n.mapping("ADD", web, only6))
		assertAnswers(t, web, n.outside, "tcp", webPort6)
		n.assertClosed("tcp", webPort4)
		testbed.Must(t, n.Del(web))
		n.assertNothingLeft()
	}, "10.1.0.0/24", "fd00:1::/64")
}

func TestPodsShareAHostPortOnDifferentAddresses(t *testing.T) {
	onEachBackend(t, func(t *testing.T, n *hostPortNode) {
		// These are spelled as containerd spells them.
		on := func(ip string) string {
			return `[{"HostPort": 8080, "ContainerPort": 80, "Protocol": "TCP", "HostIP": "` + ip + `"}]`
		}
		first, second, third := n.MustPod(t, "first"), n.MustPod(t, "second"), n.MustPod(t, "third")
		mustRun(t, n.mapping("ADD", first, on("198.51.100.1")))
		mustRun(t, n.mapping("ADD", second, on("198.51.100.3")))
		serveID(t, first)
		serveID(t, second)
		before := n.rules()
		for _, ip := range []string{"", "0.0.0.0", "198.51.100.3"} {
			testbed.AssertCNIError(t, run(n.mapping("ADD", third, on(ip))), testbed.CodeTryLater, "host port 8080/tcp", "is taken by demo/")
		}
		testbed.AssertSame(t, "the rules", before, n.rules())
		assertAnswers(t, first, n.outside, "tcp", webPort4)
		assertAnswers(t, second, n.outside, "tcp", "198.51.100.3:8080")
	})
}

func TestBadMappingsChangeNothing(t *testing.T) {
	onHostPortNode(t, "iptables", func(n *hostPortNode) {
		web := n.MustPod(t, "web")
		const good = `"hostPort": 8080, "containerPort": 80`
		for mappings, why := range map[string]string{
			`{` + good + `}`: "cannot unmarshal object",
			`[null]`:         "entry 0: hostPort 0",
			`[{"hostPort": 65536, "containerPort": 80}]`:                "hostPort 65536",
			`[{"hostPort": 8080, "containerPort": -1}]`:                 "containerPort -1",
			`[{"hostPort": "8080", "containerPort": 80}]`:               "hostPort",
			`[{` + good + `, "protocol": "tcp accept"}]`:                `protocol "tcp accept"`,
			`[{` + good + `, "hostIP": "node"}]`:                        `"node"`,
			`[{` + good + `, "hostIP": "fe80::1%fabric"}]`:              "fe80::1%fabric",
			`[{` + good + `, "hostIP": "::1"}]`:                         "::1 cannot work",
			`[{` + good + `}, {"hostPort": 8080, "containerPort": 81}]`: "entry 1: host port 8080/tcp is mapped twice",
		} {
			testbed.AssertCNIError(t, run(n.mapping("ADD", web, mappings)), testbed.CodeBadConfig, "runtimeConfig.portMappings", why)
			assertOnlyRead(t, n.Node)
			mustRun(t, n.mapping("DEL", web, mappings))
		}
		n.assertNothingLeft()
	})
}

func TestNodeThatCannotMapSaysWhy(t *testing.T) {
	t.Parallel()
	noVhost := func(t *testing.T) {
		vhost, err := netlinksafe.LinkByName("vhost0")
		testbed.Must(t, err)
		testbed.Must(t, netlink.LinkSetDown(vhost))
	}
	for name, c := range map[string]struct {
		spoil    func(*testing.T)
		mappings string
		code     uint
		says     []string
	}{
		"no portmap": {func(t *testing.T) { testbed.Must(t, os.Remove(installedPortmap)) }, webPorts,
			testbed.CodeIOFailure, []string{"no program portmap in " + testbed.BinDir, "opencontrail-installer install"}},
		"no backend": {func(t *testing.T) { hideTool(t, "iptables"); hideTool(t, "nft") }, webPorts,
			testbed.CodeIOFailure, []string{"install iptables or nftables"}},
		"no route": {noVhost, webPorts, testbed.CodeUnsatisfied, []string{"no route to 10.1.0.", "through vhost0"}},
		"a route past vRouter": {func(t *testing.T) {
			noVhost(t)
			testbed.Must(t, netlink.RouteAdd(&netlink.Route{Gw: []byte{198, 51, 100, 2}}))
		}, webPorts, testbed.CodeUnsatisfied, []string{"leads past vRouter", "through vhost0"}},
		"another family": {func(*testing.T) {}, `[{"hostPort": 8080, "containerPort": 80, "hostIP": "fd00:f::1"}]`,
			testbed.CodeUnsatisfied, []string{"no address of that family"}},
	} {
		t.Run(name, func(t *testing.T) {
			onHostPortNode(t, "iptables", func(n *hostPortNode) {
				web := n.MustPod(t, "web")
				c.spoil(t)
				testbed.AssertCNIError(t, run(n.mapping("ADD", web, c.mappings)), c.code, append(c.says, "host port 8080/tcp")...)
				n.assertNoPortLeft()
				if c.code == testbed.CodeIOFailure {
					testbed.AssertSays(t, doctor(t, n.Node, 0).with("warn").of("host ports"), "cannot start")
				}
				mustRun(t, n.mapping("DEL", web, c.mappings))
				n.MustAdd(t, web)
			})
		})
	}
}

var buildOldPortmaps = buildOnce(func() error {
	return errors.Join(
		goBuild("callers/portmap-1.1.1", "-ldflags=-s -w", "-o", cached("callers", "portmap-1.1.1"), "tool"),
		goBuild("callers/portmap-1.9.1", "-ldflags=-s -w", "-o", cached("callers", "portmap-1.9.1"), "tool"))
})

func TestSitesOldPortmapWorksOrIsRefused(t *testing.T) {
	t.Parallel()
	buildOldPortmaps(t)
	for _, c := range []struct{ release, backend, needs string }{
		{"1.1.1", "iptables", "1.2.0"}, {"1.9.1", "iptables", ""}, {"1.9.1", "nftables", "1.10.0"},
	} {
		t.Run(c.release+" with "+c.backend, func(t *testing.T) {
			onHostPortNode(t, c.backend, func(n *hostPortNode) {
				writeFile(t, installedPortmap, readFile(t, cached("callers", "portmap-"+c.release)))
				out, err := n.Install()
				testbed.Must(t, err)
				testbed.AssertSame(t, "the installer warns", c.release == "1.1.1", strings.Contains(out, "pass --replace-portmap"))
				if c.needs != "" {
					testbed.AssertCNIError(t, run(n.mapping("ADD", n.MustPod(t, "refused"), webPorts)), testbed.CodeIOFailure, "too old", c.needs, "--replace-portmap")
					assertOnlyRead(t, n.Node)
					n.assertNothingLeft()
					testbed.AssertSays(t, doctor(t, n.Node, 0).with("warn").of("host ports"), "too old")
					_, err = n.Install("--replace-portmap")
					testbed.Must(t, err)
				}
				web := n.web("web")
				n.assertServes(web)
				testbed.Must(t, n.Del(web))
				n.assertNothingLeft()
			})
		})
	}
}
