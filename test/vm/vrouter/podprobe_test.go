//go:build vrouter

package vrouter

import (
	"errors"
	"net/netip"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"testing"

	"github.com/vishvananda/netlink"

	"github.com/opencontrail/cni/test/testbed"
)

type podProbe struct {
	ContainerID string
	Args        []string
}

func (p podProbe) command() *exec.Cmd {
	return testbed.Command(testbed.Monitor, append([]string{"probe"}, p.Args...)...)
}

var runPodProbe = onEitherNode("runPodProbe", func(p podProbe) (out testbed.Outcome, err error) {
	err = sandboxOf(p.ContainerID).Do(func() (err error) {
		out, err = testbed.Execute(p.command())
		return err
	})
	return out, err
})

// probeServers holds this node's running opencontrail-monitor probe serve, by container ID.
var probeServers sync.Map

var startProbeServer = onEitherNode("startProbeServer", func(p podProbe) (nothing, error) {
	server := p.command()
	probeServers.Store(p.ContainerID, server)
	return nothing{}, sandboxOf(p.ContainerID).Do(func() error {
		if err := raiseLoopback(); err != nil {
			return err
		}
		return server.Start()
	})
})

var stopProbeServer = onEitherNode("stopProbeServer", func(containerID string) (nothing, error) {
	stored, _ := probeServers.LoadAndDelete(containerID)
	server := stored.(*exec.Cmd)
	return nothing{}, errors.Join(server.Process.Signal(syscall.SIGTERM), server.Wait())
})

// raiseLoopback does what a runtime does. Without it, a Go program listens on IPv4 alone.
func raiseLoopback() error {
	return netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: "lo"}})
}

func (p placedPod) assertProbe(t *testing.T, status int, says string, args ...string) {
	t.Helper()
	out, err := runPodProbe(p.node, podProbe{p.containerID, args})
	testbed.Must(t, err)
	out.AssertStatus(t, status)
	testbed.AssertSays(t, out.Output(), says)
}

func TestThePodsProbesBetweenTwoNodes(t *testing.T) {
	beginOnBoth(t)
	db := node2.runningPod(t, on(routed.dualStack))
	_, err := startProbeServer(node2, podProbe{db.containerID, []string{"serve", "db"}})
	testbed.Must(t, err)
	t.Cleanup(func() {
		_, err := stopProbeServer(node2, db.containerID)
		testbed.Must(t, err)
	})
	testbed.Eventually(t, "db listens", func() bool {
		out, err := runPodProbe(node2, podProbe{db.containerID, []string{"connect", "127.0.0.1:8080", "db"}})
		return err == nil && out.Status == 0
	})

	web := node1.runningPod(t, on(routed.dualStack))
	testbed.Must(t, sandboxOf(web.containerID).Do(func() error {
		return os.WriteFile("/proc/sys/net/ipv4/ping_group_range", []byte("0 0"), 0)
	}))
	web.assertProbe(t, 0, "reaches its gateway", "gateway")

	tooWide := node1.newPod(t, on(routed.dualStack))
	_, err = tooWide.run("ADD", node.Config.With("mtu", 1500))
	testbed.Must(t, err)
	for _, addr := range db.ips() {
		to := netip.AddrPortFrom(addr, 8080).String()
		web.assertProbe(t, 0, "db answers", "connect", to, "db")
		web.assertProbe(t, 0, "a packet of 1450 bytes reaches", "datagram", to, "db")
		for range 2 { // an application's second would arrive, in fragments
			tooWide.assertProbe(t, 1, "a packet of 1500 bytes does not", "datagram", to, "db")
		}
	}
}
