package testbed

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"time"
)

const resendEvery = 50 * time.Millisecond

// Ping sends one ICMP echo request from the sandbox, and returns the round
// trip. Nothing is sent twice, not even the kernel's request for the next hop's
// MAC, so a lost packet is an error however long the wait.
func (s *Sandbox) Ping(to netip.Addr, within time.Duration) (time.Duration, error) {
	if err := s.solicitOnce(); err != nil {
		return 0, err
	}
	p, err := s.NewPinger(to)
	if err != nil {
		return 0, err
	}
	defer p.Close()
	return p.Ping(within)
}

// PingUntilAnswered repeats an echo request until one is answered or the time
// is up, and so hides lost packets. It first lets the datapath settle.
func (s *Sandbox) PingUntilAnswered(to netip.Addr, within time.Duration) error {
	if err := s.node.Sim.Settle(); err != nil {
		return err
	}
	p, err := s.NewPinger(to)
	if err != nil {
		return err
	}
	defer p.Close()
	for deadline := time.Now().Add(within); ; {
		next := time.Now().Add(resendEvery)
		_, err := p.Ping(resendEvery)
		if _, unanswered := errors.AsType[*NoReplyError](err); !unanswered {
			return err
		}
		if err := s.forgetUnresolved(); err != nil {
			return err
		}
		if time.Now().After(deadline) {
			return err
		}
		time.Sleep(time.Until(next))
	}
}

// Pinger is a socket in a sandbox. It knows its own replies by their token.
type Pinger struct {
	// Answered is the request that the last reply was to, counted from 1.
	Answered byte

	sent  byte
	from  *Sandbox
	to    netip.Addr
	conn  *net.IPConn
	token []byte

	request, reply byte // ICMP types
}

// NewPinger works before ADD, so that a first packet can follow ADD at once.
func (s *Sandbox) NewPinger(to netip.Addr) (*Pinger, error) {
	p := &Pinger{from: s, to: to, token: []byte(rand.Text()), request: 8, reply: 0}
	network := "ip4:1"
	if to.Is6() {
		network = "ip6:58"
		p.request = 128
		p.reply = 129
	}
	return p, s.Do(func() (err error) {
		p.conn, err = net.ListenIP(network, nil)
		return err
	})
}

// Close releases the socket.
func (p *Pinger) Close() { _ = p.conn.Close() }

// Ping sends one request, and waits for a reply to it or to an earlier one.
func (p *Pinger) Ping(within time.Duration) (time.Duration, error) {
	sent := time.Now()
	p.sent++
	if _, err := p.conn.WriteToIP(echo(p.request, append([]byte{p.sent}, p.token...)), &net.IPAddr{IP: p.to.AsSlice()}); err != nil {
		return 0, &NoReplyError{From: p.from, To: p.to, Cause: err}
	}
	if err := p.conn.SetReadDeadline(time.Now().Add(within)); err != nil {
		return 0, err
	}
	if err := p.readReply(); err != nil {
		return 0, err
	}
	return time.Since(sent), nil
}

// AwaitFirst sends nothing, and waits for the reply to the first request unless that was the last one read.
func (p *Pinger) AwaitFirst(within time.Duration) error {
	err := p.conn.SetReadDeadline(time.Now().Add(within))
	for err == nil && p.Answered != 1 {
		err = p.readReply()
	}
	return err
}

func (p *Pinger) readReply() error {
	for buf := make([]byte, 1500); ; {
		n, _, err := p.conn.ReadFromIP(buf)
		switch {
		case errors.Is(err, os.ErrDeadlineExceeded):
			return &NoReplyError{From: p.from, To: p.to}
		case err != nil:
			return err
		case n > 0 && buf[0] == p.reply && bytes.HasSuffix(buf[:n], p.token):
			p.Answered = buf[n-len(p.token)-1]
			return nil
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
