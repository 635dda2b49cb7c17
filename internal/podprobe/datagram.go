package podprobe

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"syscall"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/internal/podprobe/protocol"
)

const (
	padding = "opencontrail "
	// smallDatagram fits every path, and is no shorter than the receipt for it.
	smallDatagram = longestAnswer
	udpHeader     = 8
)

func pad(size int) []byte { return bytes.Repeat([]byte(padding), size/len(padding)+1)[:size] }

func isPadding(datagram []byte) bool { return bytes.Equal(datagram, pad(len(datagram))) }

// sendFullSize sends a small datagram, and then the largest that the pod may send in one packet.
//
// Where that is too large for the fabric, an application loses only its first few packets, until the kernel
// has learnt the path's MTU and fragments them. This socket does not learn, so that a second try hides nothing.
func sendFullSize(to netip.AddrPort, name string) protocol.Result {
	dialer := net.Dialer{Control: neverFragment}
	conn, err := dialer.Dial("udp", to.String())
	if err != nil {
		return explainDial(to, err)
	}
	defer conn.Close()
	mtu, err := configuredMTU(to.Addr())
	if err != nil {
		return failed("find the MTU of the route to %s: %v", to.Addr(), err)
	}
	if err := deliver(conn, name, smallDatagram); err != nil {
		return failed("not even a small datagram reaches %s: %v", to, err)
	}
	ipHeader := 20
	if to.Addr().Is6() {
		ipHeader = 40
	}
	if err := deliver(conn, name, mtu-ipHeader-udpHeader); err != nil {
		return failed(`a small datagram reaches %s, but a packet of %d bytes does not: %v; `+
			`check "mtu", and that the fabric carries what vhost0's MTU says`, to, mtu, err)
	}
	return passed("a packet of %d bytes reaches %s", mtu, to)
}

func neverFragment(network, _ string, socket syscall.RawConn) error {
	level, option, value := unix.SOL_IP, unix.IP_MTU_DISCOVER, unix.IP_PMTUDISC_PROBE
	if network == "udp6" {
		level, option, value = unix.SOL_IPV6, unix.IPV6_MTU_DISCOVER, unix.IPV6_PMTUDISC_PROBE
	}
	var errSet error
	errControl := socket.Control(func(fd uintptr) { errSet = unix.SetsockoptInt(int(fd), level, option, value) })
	return errors.Join(errControl, errSet)
}

// configuredMTU reads the routing table, since a lookup of the address would give what the kernel has learnt.
func configuredMTU(to netip.Addr) (int, error) {
	family := netlink.FAMILY_V4
	if to.Is6() {
		family = netlink.FAMILY_V6
	}
	routes, err := netlink.RouteList(nil, family)
	if err != nil {
		return 0, err
	}
	var best *netlink.Route
	for _, route := range routes {
		leadsThere := route.Dst == nil || route.Dst.Contains(to.AsSlice())
		if leadsThere && (best == nil || prefixLength(route) > prefixLength(*best)) {
			best = &route
		}
	}
	if best == nil {
		return 0, errors.New("the main table has no such route")
	}
	if best.MTU > 0 {
		return best.MTU, nil
	}
	link, err := netlink.LinkByIndex(best.LinkIndex)
	if err != nil {
		return 0, err
	}
	return link.Attrs().MTU, nil
}

// deliver sends a datagram with that many bytes of data, and again, until its receipt comes.
func deliver(conn net.Conn, name string, size int) error {
	for range answerWait / resendEvery {
		if _, err := conn.Write(pad(size)); err != nil {
			return err
		}
		err := awaitReceipt(conn, receipt(name, size))
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return err
		}
	}
	return fmt.Errorf("no receipt from %s in %v", name, answerWait)
}

// awaitReceipt passes over any other, such as a late one for an earlier datagram.
func awaitReceipt(conn net.Conn, want string) error {
	if err := conn.SetReadDeadline(time.Now().Add(resendEvery)); err != nil {
		return err
	}
	answer := make([]byte, longestAnswer)
	for {
		size, err := conn.Read(answer)
		if errors.Is(err, syscall.EMSGSIZE) {
			return errors.New("the path has answered that it is too large")
		}
		if err != nil || string(answer[:size]) == want {
			return err
		}
	}
}
