//go:build vrouter

package vrouter

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"testing"
	"time"

	"github.com/opencontrail/cni/test/testbed"
)

// chainedPod installs a list of our plugin followed by another, and runs its ADD as a runtime does.
func chainedPod(t *testing.T, plugin string) *testbed.Sandbox {
	t.Helper()
	installed := node.Config.Version("1.0.0").Chain(plugin)
	node.ReplaceInstalled(t, installed)
	s, runtime, chain := newPod(t), node.LibCNI(), installed.List()
	t.Cleanup(func() { testbed.Must(t, runtime.DelNetworkList(context.Background(), chain, s.Runtime())) })
	_, err := runtime.AddNetworkList(t.Context(), chain, s.Runtime())
	testbed.Must(t, err)
	return s
}

func TestTuning(t *testing.T) {
	t.Run("MTU and sysctl", func(t *testing.T) {
		begin(t)
		neighbour, _ := runningPod(t)
		web := chainedPod(t, `{"type": "tuning", "mtu": 1400, "sysctl": {"net.ipv4.conf.IFNAME.arp_notify": "1"}}`)
		link, err := web.Netlink.LinkByName("eth0")
		testbed.Must(t, err)
		testbed.AssertSame(t, "the MTU", 1400, link.Attrs().MTU)
		testbed.Must(t, web.Do(func() error {
			value, err := os.ReadFile("/proc/sys/net/ipv4/conf/eth0/arp_notify")
			testbed.AssertSame(t, "the sysctl", "1\n", string(value))
			return err
		}))
		transfer(t, web, neighbour, neighbour.IPs()[0])
		transfer(t, neighbour, web, web.IPs()[0])
	})
	t.Run("another MAC cuts the pod off", func(t *testing.T) {
		begin(t)
		neighbour, _ := runningPod(t)
		web := chainedPod(t, `{"type": "tuning", "mac": "02:00:00:00:00:09"}`)
		assertNoTCP(t, neighbour, netip.AddrPortFrom(web.IPs()[0], portOf(listen(t, web))))
		assertNoTCP(t, web, netip.AddrPortFrom(neighbour.IPs()[0], portOf(listen(t, neighbour))))
	})
}

func assertNoTCP(t *testing.T, from *testbed.Sandbox, to netip.AddrPort) {
	t.Helper()
	if conn, err := dial(from, to, 2*time.Second); err == nil {
		conn.Close()
		t.Errorf("%s connects to %s, and should not", from, to)
	}
}

func TestBandwidth(t *testing.T) {
	const (
		bitsPerSecond = 2_000_000
		burstBits     = 400_000
		// No shaped transfer can be faster, however fast or slow the machine.
		floor = (8*megabyte - burstBits) * time.Second / bitsPerSecond
	)
	begin(t)
	free, _ := runningPod(t)
	other, _ := runningPod(t)
	shaped := chainedPod(t, fmt.Sprintf(`{"type": "bandwidth", "ingressRate": %d, "ingressBurst": %d, "egressRate": %[1]d, "egressBurst": %[2]d}`,
		bitsPerSecond, burstBits))
	unshaped := transfer(t, free, other, other.IPs()[0])
	in := transfer(t, free, shaped, shaped.IPs()[0])
	out := transfer(t, shaped, free, free.IPs()[0])
	t.Logf("1 MiB took %s unshaped, %s into the pod and %s out of it; the limit allows no less than %s", unshaped, in, out, floor)
	testbed.AssertSame(t, "limited without the plugin", false, unshaped >= floor)
	testbed.AssertSame(t, "limited into the pod", true, in >= floor)
	testbed.AssertSame(t, "limited out of the pod", true, out >= floor)
}
