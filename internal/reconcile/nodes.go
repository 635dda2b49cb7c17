// Package reconcile compares a node with its records. One inspection says what state a
// port is in, one loop repairs running pods' ports, and one pass removes what is stale.
package reconcile

import (
	"context"
	"log/slog"
	"slices"

	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/port"
)

// Nodes returns a node for each state folder that is in use on this host: those of the
// configs, those that the pods' links name, the default one, and the given others. Each is
// migrated. A folder that no config names gets the first config, which is
// enough, since each record says where its own ports are.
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
