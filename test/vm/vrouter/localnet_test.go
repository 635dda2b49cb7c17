//go:build vrouter

package vrouter

import (
	"encoding/binary"
	"net"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/test/testbed"
)

// framedDatagram is a UDP datagram that is put on the fabric as it is, past the sender's routes and vRouter.
type framedDatagram struct {
	MAC  net.HardwareAddr
	To   netip.AddrPort
	Text string
}

var sendFramed = onEitherNode("sendFramed", func(d framedDatagram) (nothing, error) {
	fabric, err := net.InterfaceByName(fabricLink)
	if err != nil {
		return nothing{}, err
	}
	socket, err := unix.Socket(unix.AF_PACKET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return nothing{}, err
	}
	defer unix.Close(socket)
	to := &unix.SockaddrLinklayer{Ifindex: fabric.Index, Protocol: unix.ETH_P_IP >> 8, Halen: 6} // the protocol's bytes are swapped
	copy(to.Addr[:], d.MAC)
	return nothing{}, unix.Sendto(socket, d.packet(), 0, to)
})

func (d framedDatagram) packet() []byte {
	const ipHeader, udpHeader = 20, 8
	packet := make([]byte, ipHeader+udpHeader)
	packet[0], packet[8], packet[9] = 0x45, 64, unix.IPPROTO_UDP
	binary.BigEndian.PutUint16(packet[2:], uint16(ipHeader+udpHeader+len(d.Text)))
	copy(packet[12:], here.vhost.Addr().AsSlice())
	copy(packet[16:], d.To.Addr().AsSlice())
	var sum uint32
	for i := 0; i < ipHeader; i += 2 {
		sum += uint32(binary.BigEndian.Uint16(packet[i:]))
	}
	binary.BigEndian.PutUint16(packet[10:], ^uint16(sum+sum>>16))
	binary.BigEndian.PutUint16(packet[ipHeader:], d.To.Port())
	binary.BigEndian.PutUint16(packet[ipHeader+2:], d.To.Port())
	binary.BigEndian.PutUint16(packet[ipHeader+4:], uint16(udpHeader+len(d.Text)))
	return append(packet, d.Text...)
}

// portmap has the node's stack accept packets for 127.0.0.1 from vhost0. Without its agent, vRouter passes every packet on.
func TestAHostPortDoesNotOpenTheNodesLoopbackToTheFabric(t *testing.T) {
	beginOnBoth(t)
	node.Sim.AddProject("publishers")
	newPublisher(t, "web", routed.dualStack, hostPort).call(t, "ADD")
	setting, err := os.ReadFile("/proc/sys/net/ipv4/conf/vhost0/route_localnet")
	testbed.Must(t, err)
	testbed.AssertSame(t, "route_localnet", "1", strings.TrimSpace(string(setting)))

	assertLoopbackIsShut(t)
	testbed.Must(t, agent.kill())
	defer func() { testbed.Must(t, agent.start()) }()
	assertLoopbackIsShut(t)
}

func assertLoopbackIsShut(t *testing.T) {
	t.Helper()
	listener, err := net.ListenUDP("udp4", nil)
	testbed.Must(t, err)
	defer listener.Close()
	port := listener.LocalAddr().(*net.UDPAddr).AddrPort().Port()
	fabric, err := net.InterfaceByName(fabricLink)
	testbed.Must(t, err)
	// The node's own address shows that such a frame arrives, and when the earlier ones would have.
	for _, to := range []string{"127.0.0.1", "127.0.0.1", node1.vhost.Addr().String()} {
		_, err := sendFramed(node2, framedDatagram{fabric.HardwareAddr, netip.AddrPortFrom(netip.MustParseAddr(to), port), to})
		testbed.Must(t, err)
		time.Sleep(time.Second) // for the agent to decide on a new flow
	}
	testbed.Must(t, listener.SetDeadline(time.Now().Add(replyWithin)))
	first := make([]byte, 32)
	n, err := listener.Read(first)
	testbed.Must(t, err)
	testbed.AssertSame(t, "the address of the first datagram to arrive", node1.vhost.Addr().String(), string(first[:n]))
}
