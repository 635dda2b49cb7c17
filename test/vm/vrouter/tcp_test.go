//go:build vrouter

package vrouter

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/opencontrail/cni/test/testbed"
)

const megabyte = 1 << 20

// listen accepts TCP connections in the sandbox, on every address, until the test ends.
func listen(t testing.TB, s *testbed.Sandbox) *net.TCPListener {
	t.Helper()
	var listener *net.TCPListener
	testbed.Must(t, s.Do(func() (err error) {
		listener, err = net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv6unspecified})
		return err
	}))
	t.Cleanup(func() { listener.Close() })
	return listener
}

func portOf(listener *net.TCPListener) uint16 {
	return listener.Addr().(*net.TCPAddr).AddrPort().Port()
}

func dial(from *testbed.Sandbox, to netip.AddrPort, within time.Duration) (conn net.Conn, err error) {
	err = from.Do(func() (err error) {
		conn, err = net.DialTimeout("tcp", to.String(), within)
		return err
	})
	return conn, err
}

// transfer sends a megabyte of random bytes over TCP, fails unless they all arrive, and returns how long they took.
func transfer(t testing.TB, from, to *testbed.Sandbox, addr netip.Addr) time.Duration {
	t.Helper()
	listener, deadline := listen(t, to), time.Now().Add(patience)
	sender, err := dial(from, netip.AddrPortFrom(addr, portOf(listener)), patience)
	testbed.Must(t, errors.Join(err, listener.SetDeadline(deadline)))
	defer sender.Close()
	receiver, err := listener.Accept()
	testbed.Must(t, err)
	defer receiver.Close()
	testbed.Must(t, receiver.SetDeadline(deadline))

	sent, received := make([]byte, megabyte), make([]byte, megabyte)
	_, _ = rand.Read(sent) // documented never to fail
	start := time.Now()
	go func() { _, _ = sender.Write(sent) }() // a failure shows as a short read
	if n, err := io.ReadFull(receiver, received); err != nil {
		t.Fatalf("TCP from %s to %s: %d of %d bytes arrived: %v", from, addr, n, megabyte, err)
	}
	took := time.Since(start)
	if !bytes.Equal(sent, received) {
		t.Errorf("TCP from %s to %s changed the data", from, addr)
	}
	return took
}
