// Package reconcile compares a node with its records. One inspection says what state a
// port is in, one loop repairs running pods' ports, and one pass removes what is stale.
package reconcile

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"slices"
	"time"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/port"
)

// Nodes returns a node for each state folder that is in use on this host: those of the
// configs, those that the pods' links name, the default one, and the given others. Each is
// migrated. A record says where its ports are, so where no config has a folder, the first will do.
func Nodes(ctx context.Context, configs []*netconf.Config, others []string, log *slog.Logger) ([]*port.Node, error) {
	var nodes []*port.Node
	add := func(n *port.Node) {
		if !slices.ContainsFunc(nodes, func(other *port.Node) bool { return other.Store == n.Store }) {
			nodes = append(nodes, n)
		}
	}
	for _, config := range configs {
		n, err := port.New(config, func() []*netconf.Config { return configs }, log)
		if err != nil {
			return nil, err
		}
		add(n)
		_ = n.Migrate(ctx) // a gc pass reports the failure
	}
	named, err := port.StateDirs()
	for _, dir := range slices.Concat(named, []string{netconf.Defaults().StateDir}, others) {
		n := nodes[0].In(dir)
		add(n)
		_ = n.Migrate(ctx)
	}
	return nodes, err
}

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
				elsewhere = true // or the node is a container that has restarted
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

func listensHere(ctx context.Context, address string) bool {
	conn, err := (&net.Dialer{Timeout: time.Second}).DialContext(ctx, "tcp", address)
	if err != nil {
		return false
	}
	defer conn.Close()
	server := conn.RemoteAddr().(*net.TCPAddr).IP
	return server.IsLoopback() || server.Equal(conn.LocalAddr().(*net.TCPAddr).IP)
}
