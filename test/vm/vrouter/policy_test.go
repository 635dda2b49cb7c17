//go:build vrouter

package vrouter

import (
	"net"
	"net/netip"
	"sync"
	"testing"
	"time"

	"github.com/opencontrail/cni/test/testbed"
)

// The recorded NetworkPolicy lets only the web pods into db-2.
func TestNetworkPolicy(t *testing.T) {
	cluster := useRecordedCluster(t)
	db := netip.AddrPortFrom(addressOf("db-2"), servedPort)

	t.Run("holds for a new pod's first SYN", func(t *testing.T) {
		beginOnBoth(t)
		cluster.runningPod(t, "db-2").serve(t, servedPort)
		cluster.runningPod(t, "web-2").serve(t, servedPort)

		web := cluster.runningPod(t, "web-1")
		got, err := echoTCP(node1, web.probe(db.Addr(), 1))
		testbed.Must(t, err)
		testbed.AssertSame(t, "who answers web-1", "db-2", got.Server)
		testbed.AssertSame(t, "SYNs that web-1 sent again", 0, got.SYNsResent)

		for _, name := range []string{"other-1", "client-2"} {
			outsider := cluster.runningPod(t, name).asClient()
			outsider.assertFails(t, db, "timeout")
			unguarded := netip.AddrPortFrom(addressOf("web-2"), servedPort)
			testbed.AssertSame(t, "who answers "+name+" elsewhere", "web-2", outsider.whoAnswers(t, unguarded))
		}
	})
	t.Run("holds while the guarded pod starts", func(t *testing.T) {
		beginOnBoth(t)
		guarded := cluster.newPod(t, "db-2")
		senders := guarded.noteSenders(t, servedPort)
		for _, name := range []string{"web-1", "other-1", "client-2"} {
			cluster.runningPod(t, name).keepSending(t, db)
		}
		cluster.add(t, guarded, nil)
		await(t, "db-2 gets a datagram", func() bool { return len(senders()) > 0 })
		time.Sleep(2 * time.Second) // for any other to arrive
		testbed.AssertSame(t, "whose datagrams db-2 got", []netip.Addr{addressOf("web-1")}, senders())
	})
}

// keepSending sends a datagram from a new port every 50 ms, until the test ends.
func (p placedPod) keepSending(t *testing.T, to netip.AddrPort) {
	var sending sync.WaitGroup
	t.Cleanup(sending.Wait)
	sending.Go(func() {
		for ctx := t.Context(); ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			if _, err := sendUnanswered(p.node, probe{ContainerID: p.containerID, To: to, Within: replyWithin}); err != nil {
				t.Errorf("send from %s: %v", p, err)
				return
			}
		}
	})
}

var sendUnanswered = onEitherNode("sendUnanswered", func(p probe) (nothing, error) {
	conn, err := p.dial("udp")
	if err != nil {
		return nothing{}, err
	}
	defer conn.Close()
	_, err = conn.Write([]byte{0})
	return nothing{}, err
})

// noteSenders returns a function that lists who has sent the pod a datagram so far. It works before ADD.
func (p placedPod) noteSenders(t *testing.T, port uint16) func() []netip.Addr {
	t.Helper()
	s := service{p.containerID, port}
	_, err := startNoting(p.node, s)
	testbed.Must(t, err)
	t.Cleanup(func() {
		_, err := stopService(p.node, s)
		testbed.Must(t, err)
	})
	return func() []netip.Addr {
		senders, err := notedSenders(p.node, nothing{})
		testbed.Must(t, err)
		return senders
	}
}

// noted is for the one pod of this node that notes its senders.
var noted sync.Map

var startNoting = onEitherNode("startNoting", func(s service) (nothing, error) {
	noted.Clear()
	return nothing{}, sandboxOf(s.ContainerID).Do(func() error {
		socket, err := net.ListenUDP("udp4", &net.UDPAddr{Port: int(s.Port)})
		if err != nil {
			return err
		}
		stoppers.Store(s, socket.Close)
		go noteEachSender(socket)
		return nil
	})
})

func noteEachSender(socket *net.UDPConn) {
	for {
		_, sender, err := socket.ReadFromUDPAddrPort(make([]byte, 1))
		if err != nil {
			return
		}
		noted.Store(sender.Addr(), true)
	}
}

var notedSenders = onEitherNode("notedSenders", func(nothing) (senders []netip.Addr, err error) {
	for sender := range noted.Range {
		senders = append(senders, sender.(netip.Addr))
	}
	return senders, nil
})
