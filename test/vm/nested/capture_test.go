//go:build nested

package nested

import (
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/test/testbed"
)

// frame is what the hypervisor sees of one frame from the node.
type frame struct {
	tag  int // 0 without an 802.1Q tag
	mac  string
	from netip.Addr // set for IP
}

// capture is a packet socket at the far end of the node's parent link.
type capture int

func captureTrunk(t *testing.T) capture {
	t.Helper()
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	testbed.Must(t, err)
	t.Cleanup(func() { unix.Close(fd) })
	everything := binary.NativeEndian.Uint16([]byte{0, unix.ETH_P_ALL})
	testbed.Must(t, errors.Join(
		unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, 16<<20),
		unix.SetsockoptInt(fd, unix.SOL_PACKET, unix.PACKET_AUXDATA, 1),
		unix.SetsockoptInt(fd, unix.SOL_PACKET, unix.PACKET_IGNORE_OUTGOING, 1),
		// The parent is a veth, which gives its peer's index in this field.
		unix.Bind(fd, &unix.SockaddrLinklayer{Protocol: everything, Ifindex: hostLink(t, parent).Attrs().ParentIndex}),
	))
	return capture(fd)
}

// frames returns what has arrived so far.
func (c capture) frames(t *testing.T) []frame {
	t.Helper()
	var frames []frame
	data, control := make([]byte, 1<<16), make([]byte, 128)
	for {
		n, controlLen, _, _, err := unix.Recvmsg(int(c), data, control, 0)
		if errors.Is(err, unix.EAGAIN) {
			return frames
		}
		testbed.Must(t, err)
		frames = append(frames, frame{tagOf(t, control[:controlLen]), net.HardwareAddr(data[6:12]).String(), sourceOf(data[:n])})
	}
}

// tagOf reads the tag where tcpdump does: the kernel takes it out of a frame
// before any socket sees that, and hands it over as a control message.
func tagOf(t *testing.T, control []byte) int {
	t.Helper()
	_, data, _, err := unix.ParseOneSocketControlMessage(control)
	testbed.Must(t, err)
	var aux unix.TpacketAuxdata
	_, err = binary.Decode(data, binary.NativeEndian, &aux)
	testbed.Must(t, err)
	if aux.Status&unix.TP_STATUS_VLAN_VALID == 0 || aux.Vlan_tpid != unix.ETH_P_8021Q {
		return 0
	}
	return int(aux.Vlan_tci & 0xfff)
}

func sourceOf(data []byte) netip.Addr {
	switch packet := data[14:]; binary.BigEndian.Uint16(data[12:]) {
	case unix.ETH_P_IP:
		return netip.AddrFrom4([4]byte(packet[12:]))
	case unix.ETH_P_IPV6:
		return netip.AddrFrom16([16]byte(packet[8:]))
	}
	return netip.Addr{}
}
