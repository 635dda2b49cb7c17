//go:build vrouter

package vrouter

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/test/testbed"
)

// Traffic from and to placed pods.

// replyWithin is how long a packet that is sent only once may take to be answered.
const replyWithin = 10 * time.Second

// probe is traffic from a sandbox, or with no container ID from the node itself.
type probe struct {
	ContainerID string
	To          netip.AddrPort
	Bytes       int
	Within      time.Duration
	// NoLimit sends packets as large as the link takes, whatever MTU the route has.
	NoLimit bool
}

func (p probe) dial(network string) (conn net.Conn, err error) {
	dialer := net.Dialer{Timeout: p.Within}
	if p.NoLimit {
		dialer.Control = ignoreRouteMTU
	}
	open := func() (err error) {
		conn, err = dialer.Dial(network, p.To.String())
		return err
	}
	if p.ContainerID == "" {
		err = open()
	} else {
		err = sandboxOf(p.ContainerID).Do(open)
	}
	if err != nil {
		return nil, err
	}
	return conn, conn.SetDeadline(time.Now().Add(p.Within))
}

func ignoreRouteMTU(network, _ string, socket syscall.RawConn) error {
	level, option, value := unix.SOL_IP, unix.IP_MTU_DISCOVER, unix.IP_PMTUDISC_PROBE
	if strings.HasSuffix(network, "6") {
		level, option, value = unix.SOL_IPV6, unix.IPV6_MTU_DISCOVER, unix.IPV6_PMTUDISC_PROBE
	}
	var errSet error
	errControl := socket.Control(func(fd uintptr) { errSet = unix.SetsockoptInt(int(fd), level, option, value) })
	return errors.Join(errControl, errSet)
}

// assertReaches ends the test unless each of the addresses answers the first and only ping.
func (p placedPod) assertReaches(t testing.TB, addrs ...netip.Addr) {
	t.Helper()
	if len(addrs) == 0 {
		t.Fatalf("%s was given no address to reach", p)
	}
	for _, addr := range addrs {
		_, err := pingOnce(p.node, probe{ContainerID: p.containerID, To: netip.AddrPortFrom(addr, 0), Within: replyWithin})
		testbed.Must(t, err)
	}
}

var pingOnce = onEitherNode("pingOnce", func(p probe) (time.Duration, error) {
	return sandboxOf(p.ContainerID).Ping(p.To.Addr(), p.Within)
})

// echo is what a TCP connection to a pod that serves has shown.
type echo struct {
	Server     string // the pod's name
	SYNsResent uint32
	Took       time.Duration
}

// echoTCP connects to a pod that serves, and fails unless that many random bytes come back unchanged.
var echoTCP = onEitherNode("echoTCP", func(p probe) (result echo, err error) {
	start := time.Now()
	conn, err := p.dial("tcp")
	if err != nil {
		return result, err
	}
	defer conn.Close()
	if result.SYNsResent, err = segmentsResent(conn.(*net.TCPConn)); err != nil {
		return result, err
	}
	sent, received := make([]byte, p.Bytes), make([]byte, p.Bytes)
	_, _ = rand.Read(sent)                  // documented never to fail
	go func() { _, _ = conn.Write(sent) }() // a failure shows as a short read
	reader := bufio.NewReader(conn)
	name, err := reader.ReadString('\n')
	if err != nil {
		return result, fmt.Errorf("%s does not say its name: %w", p.To, err)
	}
	if n, err := io.ReadFull(reader, received); err != nil {
		return result, fmt.Errorf("%d of %d bytes came back from %s: %w", n, p.Bytes, p.To, err)
	}
	if !bytes.Equal(sent, received) {
		return result, fmt.Errorf("TCP to %s changed the data", p.To)
	}
	result.Server, result.Took = strings.TrimSpace(name), time.Since(start)
	return result, nil
})

func segmentsResent(conn *net.TCPConn) (uint32, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	var info *unix.TCPInfo
	var errInfo error
	errControl := raw.Control(func(fd uintptr) { info, errInfo = unix.GetsockoptTCPInfo(int(fd), unix.SOL_TCP, unix.TCP_INFO) })
	if err := errors.Join(errControl, errInfo); err != nil {
		return 0, err
	}
	return info.Total_retrans, nil
}

// sendDatagram sends one datagram with that many bytes of data to a pod that serves, and returns how many it got.
var sendDatagram = onEitherNode("sendDatagram", func(p probe) (int, error) {
	conn, err := p.dial("udp")
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	if _, err := conn.Write(make([]byte, p.Bytes)); err != nil {
		return 0, err
	}
	reply := make([]byte, 16)
	n, err := conn.Read(reply)
	if err != nil {
		return 0, fmt.Errorf("no receipt for a datagram of %d bytes: %w", p.Bytes, err)
	}
	return strconv.Atoi(string(reply[:n]))
})
