package reconcile

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/port"
)

// ErrElsewhere means that this process is outside the host's network namespace, as in a debug container.
var ErrElsewhere = fault.Advise(errors.New("the pods' host links are in another network namespace than this command"),
	"run it on the host's network")

// CheckInHostNetns verifies that this process is in the host's network namespace.
// From any other, every link would look gone. The error is ErrElsewhere, or says that it cannot tell.
func CheckInHostNetns(ctx context.Context, nodes []*port.Node) error {
	if owners, _ := nodes[0].Owners(); len(owners) > 0 {
		return nil
	}
	var elsewhere bool
	for _, n := range nodes {
		for record := range n.Store.Records() {
			switch n.HasLinksOf(record) {
			case port.Yes:
				return nil
			case port.No:
				elsewhere = true // unless the node is a container that has restarted, which the agent's socket shows
			case port.Unknown:
			}
		}
	}
	if listensHere(ctx, nodes[0].Contrail.Agent.Address()) {
		return nil
	}
	if elsewhere {
		return ErrElsewhere
	}
	return fault.Advise(fault.New(fault.TryLater, "its link may be in another network namespace, since the agent does not listen in this one"),
		"run this on the host's network, while the agent is up")
}

// listensHere reports whether a server at the address is in this network namespace.
func listensHere(ctx context.Context, address string) bool {
	conn, err := (&net.Dialer{Timeout: time.Second}).DialContext(ctx, "tcp", address)
	if err != nil {
		return false
	}
	defer conn.Close()
	server := conn.RemoteAddr().(*net.TCPAddr).IP
	return server.IsLoopback() || server.Equal(conn.LocalAddr().(*net.TCPAddr).IP)
}
