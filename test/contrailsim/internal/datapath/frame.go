package datapath

import (
	"encoding/binary"
	"net"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"
)

// Offsets in an Ethernet frame.
const (
	offsetEtherType = 12

	offsetARPOperation = 20
	offsetARPSender    = 28
	offsetARPTarget    = 38
	arpFrameLength     = 42

	offsetNextHeader = 20
	offsetIPv6Source = 22
	offsetICMPType   = 54
	offsetNDTarget   = 62
	ndFrameLength    = 78 // without options
)

const (
	arpRequest = 1
	arpReply   = 2

	neighbourSolicitation  = 135
	neighbourAdvertisement = 136
)

// neighbourFrame is an ARP packet, or a neighbour solicitation or advertisement.
type neighbourFrame struct {
	raw            []byte
	source         net.HardwareAddr
	multicast      bool
	request        bool
	sender, target netip.Addr
}

// parseFrame reads a frame that neighbourFilter has let through.
func parseFrame(raw []byte) (neighbourFrame, bool) {
	if len(raw) < arpFrameLength {
		return neighbourFrame{}, false
	}
	f := neighbourFrame{raw: raw, source: raw[6:12], multicast: raw[0]&1 != 0}
	switch {
	case binary.BigEndian.Uint16(raw[offsetEtherType:]) == unix.ETH_P_ARP:
		f.request = binary.BigEndian.Uint16(raw[offsetARPOperation:]) == arpRequest
		f.sender = netip.AddrFrom4([4]byte(raw[offsetARPSender:]))
		f.target = netip.AddrFrom4([4]byte(raw[offsetARPTarget:]))
	case len(raw) >= ndFrameLength:
		f.request = raw[offsetICMPType] == neighbourSolicitation
		f.sender = netip.AddrFrom16([16]byte(raw[offsetIPv6Source:]))
		f.target = netip.AddrFrom16([16]byte(raw[offsetNDTarget:]))
	default:
		return neighbourFrame{}, false
	}
	return f, true
}

// isAnnouncement reports whether f is a gratuitous ARP or an unsolicited advertisement.
func (f neighbourFrame) isAnnouncement() bool {
	if f.target.Is4() {
		return f.sender == f.target
	}
	return f.multicast && !f.request
}

// isQuestion reports whether f asks for a neighbour's MAC. A probe for a
// duplicate address, which has no sender, does not.
func (f neighbourFrame) isQuestion() bool {
	return f.request && !f.sender.IsUnspecified() && f.sender != f.target
}

// answer returns the frame that tells f's sender that its target is at mac.
func (f neighbourFrame) answer(mac net.HardwareAddr) []byte {
	if f.target.Is4() {
		const ethernet, macLength, addrLength = 1, 6, 4
		return slices.Concat(
			f.source, mac, bigEndian(unix.ETH_P_ARP),
			bigEndian(ethernet), bigEndian(unix.ETH_P_IP), []byte{macLength, addrLength}, bigEndian(arpReply),
			mac, f.target.AsSlice(), f.source, f.sender.AsSlice(),
		)
	}
	const version, hopLimit, solicited, override, targetMAC = 0x60, 255, 0x40, 0x20, 2
	message := slices.Concat(
		[]byte{neighbourAdvertisement, 0, 0, 0, solicited | override, 0, 0, 0}, f.target.AsSlice(),
		[]byte{targetMAC, 1}, mac,
	)
	length := bigEndian(uint16(len(message)))
	addresses := slices.Concat(f.target.AsSlice(), f.sender.AsSlice())
	copy(message[2:], checksum(slices.Concat(addresses, length, bigEndian(unix.IPPROTO_ICMPV6), message)))
	return slices.Concat(
		f.source, mac, bigEndian(unix.ETH_P_IPV6),
		[]byte{version, 0, 0, 0}, length, []byte{unix.IPPROTO_ICMPV6, hopLimit}, addresses,
		message,
	)
}

func bigEndian(value uint16) []byte { return binary.BigEndian.AppendUint16(nil, value) }

// checksum is the Internet checksum of an even number of bytes.
func checksum(data []byte) []byte {
	var sum uint32
	for word := range slices.Chunk(data, 2) {
		sum += uint32(binary.BigEndian.Uint16(word))
	}
	for sum > 0xffff {
		sum = sum&0xffff + sum>>16
	}
	return bigEndian(^uint16(sum))
}
