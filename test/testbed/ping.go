package testbed

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"time"
)

const resendEvery = 50 * time.Millisecond

// Ping sends ICMP echo requests from the sandbox until one is answered or the
// time is up, and returns the round trip. It first lets the datapath settle.
func (s *Sandbox) Ping(to netip.Addr, within time.Duration) (time.Duration, error) {
	if err := s.node.Sim.Settle(); err != nil {
		return 0, err
	}
	network, request, reply := "ip4:1", byte(8), byte(0)
	if to.Is6() {
		network, request, reply = "ip6:58", 128, 129
	}
	var conn *net.IPConn
	if err := s.Do(func() (err error) { conn, err = net.ListenIP(network, nil); return err }); err != nil {
		return 0, err
	}
	defer conn.Close()

	buf := make([]byte, 1500)
	var cause error
	for deadline := time.Now().Add(within); ; {
		sent := time.Now()
		token := []byte(rand.Text())
		_, cause = conn.WriteToIP(echo(request, token), &net.IPAddr{IP: to.AsSlice()})
		if err := conn.SetReadDeadline(time.Now().Add(resendEvery)); err != nil {
			return 0, err
		}
		for {
			n, _, err := conn.ReadFromIP(buf)
			if err != nil {
				break
			}
			if n > 0 && buf[0] == reply && bytes.HasSuffix(buf[:n], token) {
				return time.Since(sent), nil
			}
		}
		if time.Now().After(deadline) {
			return 0, &NoReplyError{From: s, To: to, Cause: cause}
		}
	}
}

// NoReplyError says that a ping was tried and not answered. Any other error
// from Ping says that it could not be tried.
type NoReplyError struct {
	From  *Sandbox
	To    netip.Addr
	Cause error // why the last request could not be sent, if it could not
}

func (e *NoReplyError) Error() string {
	if e.Cause != nil {
		return fmt.Sprintf("%s cannot send to %s: %v", e.From, e.To, e.Cause)
	}
	return fmt.Sprintf("%s has no reply from %s", e.From, e.To)
}

// echo builds a request with IPv4's checksum. For IPv6 the kernel replaces it.
func echo(kind byte, payload []byte) []byte {
	packet := append([]byte{kind, 0, 0, 0, 0, 1, 0, 1}, payload...)
	var sum uint32
	for i, b := range packet {
		sum += uint32(b) << (8 * (1 - i%2))
	}
	for sum > 0xffff {
		sum = sum&0xffff + sum>>16
	}
	binary.BigEndian.PutUint16(packet[2:], ^uint16(sum))
	return packet
}
