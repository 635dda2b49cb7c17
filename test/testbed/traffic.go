package testbed

import (
	"context"
	"net"
	"net/netip"
	"sync"
	"testing"
	"time"
)

const trafficEvery = 5 * time.Millisecond

// KeepPinging pings each of the addresses over and over, and fails the test if
// one request goes unanswered. The returned function sends a last one and stops.
func (s *Sandbox) KeepPinging(t testing.TB, addrs ...netip.Addr) (stop func()) {
	t.Helper()
	s.AssertReaches(t, addrs...)
	ctx, cancel := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	stop = func() {
		cancel()
		wg.Wait()
	}
	t.Cleanup(stop)
	for _, addr := range addrs {
		p, err := s.NewPinger(addr)
		Must(t, err)
		wg.Go(func() {
			defer p.Close()
			for sent, last := 1, false; !last; sent++ {
				time.Sleep(trafficEvery)
				last = ctx.Err() != nil
				if _, err := p.Ping(patience); err != nil {
					t.Errorf("ping %d: %v", sent, err)
					return
				}
			}
		})
	}
	return stop
}

// SendDatagrams sends UDP datagrams of one size, and waits for no answer.
func (s *Sandbox) SendDatagrams(t testing.TB, to netip.AddrPort, count, size int) {
	t.Helper()
	Must(t, s.Do(func() error {
		socket, err := net.ListenUDP("udp", nil)
		if err != nil {
			return err
		}
		defer socket.Close()
		for range count {
			if _, err := socket.WriteToUDPAddrPort(make([]byte, size), to); err != nil {
				return err
			}
		}
		return nil
	}))
}
