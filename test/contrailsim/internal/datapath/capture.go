package datapath

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// neighbourFilter accepts ARP, and neighbour solicitations and advertisements.
var neighbourFilter = []unix.SockFilter{
	{Code: unix.BPF_LD | unix.BPF_H | unix.BPF_ABS, K: offsetEtherType},
	{Code: unix.BPF_JMP | unix.BPF_JEQ, K: unix.ETH_P_ARP, Jt: 6},
	{Code: unix.BPF_JMP | unix.BPF_JEQ, K: unix.ETH_P_IPV6, Jf: 6},
	{Code: unix.BPF_LD | unix.BPF_B | unix.BPF_ABS, K: offsetNextHeader},
	{Code: unix.BPF_JMP | unix.BPF_JEQ, K: unix.IPPROTO_ICMPV6, Jf: 4},
	{Code: unix.BPF_LD | unix.BPF_B | unix.BPF_ABS, K: offsetICMPType},
	{Code: unix.BPF_JMP | unix.BPF_JEQ, K: neighbourSolicitation, Jt: 1},
	{Code: unix.BPF_JMP | unix.BPF_JEQ, K: neighbourAdvertisement, Jf: 1},
	{Code: unix.BPF_RET, K: captureLength},
	{Code: unix.BPF_RET, K: 0},
}

const (
	captureLength = 256
	captureBuffer = 8 << 20
)

// capture hears the neighbour frames that arrive on any link of this namespace.
// A frame is heard on the pod's link, and again on the bridge if the link is on one.
type capture struct {
	file   *os.File
	socket syscall.RawConn
	handle func(linkIndex int, f neighbourFrame)

	reading sync.Mutex // keeps the frames in order
}

func openCapture(handle func(linkIndex int, f neighbourFrame)) (*capture, error) {
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, fmt.Errorf("open a packet socket: %w", err)
	}
	c := &capture{file: os.NewFile(uintptr(fd), "neighbour frames"), handle: handle}
	c.socket, err = c.file.SyscallConn()
	if err == nil {
		err = listenToAllLinks(fd)
	}
	if err != nil {
		c.file.Close()
		return nil, fmt.Errorf("set up the packet socket: %w", err)
	}
	return c, nil
}

func listenToAllLinks(fd int) error {
	// Only the machine's root may exceed the system's limit on the buffer.
	err := unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, captureBuffer)
	if errors.Is(err, unix.EPERM) {
		err = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, captureBuffer)
	}
	filter := &unix.SockFprog{Len: uint16(len(neighbourFilter)), Filter: &neighbourFilter[0]}
	return errors.Join(
		err,
		unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, filter),
		unix.SetsockoptInt(fd, unix.SOL_PACKET, unix.PACKET_IGNORE_OUTGOING, 1),
		unix.Bind(fd, &unix.SockaddrLinklayer{Protocol: binary.NativeEndian.Uint16(bigEndian(unix.ETH_P_ALL))}),
	)
}

// run handles frames until the file is closed.
func (c *capture) run() {
	_ = c.socket.Read(func(fd uintptr) (done bool) {
		c.drain(fd)
		return false
	})
}

// flush returns once every frame that has arrived is handled.
func (c *capture) flush() { _ = c.socket.Control(c.drain) }

func (c *capture) drain(fd uintptr) {
	c.reading.Lock()
	defer c.reading.Unlock()
	buf := make([]byte, captureLength)
	for {
		n, from, err := unix.Recvfrom(int(fd), buf, 0)
		if err != nil {
			return
		}
		if f, ok := parseFrame(buf[:n]); ok {
			c.handle(from.(*unix.SockaddrLinklayer).Ifindex, f)
		}
	}
}

// send puts a frame on a link. If the link is down or gone, the frame is lost.
func (c *capture) send(linkIndex int, frame []byte) {
	to := &unix.SockaddrLinklayer{Ifindex: linkIndex, Protocol: binary.NativeEndian.Uint16(frame[offsetEtherType:])}
	_ = c.socket.Control(func(fd uintptr) { _ = unix.Sendto(int(fd), frame, 0, to) })
}
