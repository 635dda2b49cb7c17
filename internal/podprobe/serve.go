package podprobe

import (
	"context"
	"fmt"
	"io"
	"net"

	"github.com/opencontrail/cni/internal/podprobe/protocol"
)

// serve answers connect and sendFullSize until ctx ends. Each answer holds the name,
// so that a client can tell this pod from whatever else has the address.
func serve(ctx context.Context, name string) protocol.Result {
	everywhere := fmt.Sprint(":", protocol.Port)
	socket, err := net.ListenPacket("udp", everywhere)
	if err != nil {
		return failed("%v", err)
	}
	defer socket.Close()
	listener, err := net.Listen("tcp", everywhere)
	if err != nil {
		return failed("%v", err)
	}
	defer listener.Close()

	broken := make(chan error, 2)
	go func() { broken <- greetConnections(listener, name) }()
	go func() { broken <- confirmDatagrams(socket, name) }()
	select {
	case err := <-broken:
		return failed("%v", err)
	case <-ctx.Done():
		return passed("%s has served until a signal", name)
	}
}

func greetConnections(listener net.Listener, name string) error {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		_, _ = io.WriteString(conn, name) // the client notices a failure
		conn.Close()
	}
}

func confirmDatagrams(socket net.PacketConn, name string) error {
	datagram := make([]byte, 1<<16)
	for {
		size, sender, err := socket.ReadFrom(datagram)
		if err != nil {
			return err
		}
		// Only a probe is answered, and with no more bytes than it has sent.
		if answer := receipt(name, size); isPadding(datagram[:size]) && len(answer) <= size {
			_, _ = socket.WriteTo([]byte(answer), sender) // the client notices a failure
		}
	}
}

func receipt(name string, size int) string { return fmt.Sprintf("%s got %d bytes", name, size) }
