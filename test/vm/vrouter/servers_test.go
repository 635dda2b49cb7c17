//go:build vrouter

package vrouter

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/opencontrail/cni/test/testbed"
)

// serve has the pod answer echoTCP and sendDatagram on a port, until the test ends. It works before ADD.
func (p placedPod) serve(t testing.TB, port uint16) {
	t.Helper()
	s := service{p.containerID, port}
	_, err := startService(p.node, s)
	testbed.Must(t, err)
	t.Cleanup(func() {
		_, err := stopService(p.node, s)
		testbed.Must(t, err)
	})
}

type service struct {
	ContainerID string
	Port        uint16
}

// stoppers holds the function that stops each service of this node.
var stoppers sync.Map

var startService = onEitherNode("startService", func(s service) (nothing, error) {
	sandbox, everywhere := sandboxOf(s.ContainerID), fmt.Sprint("[::]:", s.Port)
	return nothing{}, sandbox.Do(func() error {
		listener, err := net.Listen("tcp", everywhere)
		if err != nil {
			return err
		}
		socket, err := net.ListenPacket("udp", everywhere)
		if err != nil {
			return errors.Join(err, listener.Close())
		}
		stoppers.Store(s, func() error { return errors.Join(listener.Close(), socket.Close()) })
		go answerTCP(listener, sandbox.Pod.Name)
		go answerUDP(socket)
		return nil
	})
})

var stopService = onEitherNode("stopService", func(s service) (nothing, error) {
	stop, _ := stoppers.LoadAndDelete(s)
	return nothing{}, stop.(func() error)()
})

// answerTCP and answerUDP leave it to their clients to notice a failure.
func answerTCP(listener net.Listener, name string) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer conn.Close()
			_, _ = io.Copy(conn, io.MultiReader(strings.NewReader(name+"\n"), conn))
		}()
	}
}

func answerUDP(socket net.PacketConn) {
	datagram := make([]byte, 1<<16)
	for {
		n, sender, err := socket.ReadFrom(datagram)
		if err != nil {
			return
		}
		_, _ = socket.WriteTo([]byte(strconv.Itoa(n)), sender)
	}
}
