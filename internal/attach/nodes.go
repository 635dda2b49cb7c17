package attach

import (
	"log/slog"
	"slices"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/port"
)

// Nodes returns a node for each state folder that is in use on this host: those of
// the configs, those that the pods' links name, and the given others. A record says
// where its ports are, so for those the first config will do.
func Nodes(configs []*netconf.Config, others []string, log *slog.Logger) (nodes []*port.Node, failures error) {
	named, failures := port.StateDirs()
	configs = slices.Clone(configs)
	for _, dir := range slices.Concat(named, others) {
		config := *configs[0]
		config.StateDir = dir
		configs = append(configs, &config)
	}
	for _, config := range configs {
		if slices.ContainsFunc(nodes, func(n *port.Node) bool { return n.Config.StateDir == config.StateDir }) {
			continue
		}
		n, err := port.New(config, log)
		if failures = fault.Join(failures, err); err == nil {
			nodes = append(nodes, n)
		}
	}
	return nodes, failures
}

// Unrecorded lists the ports that have a link, and no record that any of the nodes can see.
// Nothing more can be said of them. Nodes has reported a failure to list the links.
func Unrecorded(nodes []*port.Node) (unknown []Outcome) {
	labelled, _ := port.AllLabelled()
	for _, p := range labelled {
		if p.StateDir == "" || slices.ContainsFunc(nodes, func(n *port.Node) bool { return n.Store.Has(p.Key) }) {
			continue
		}
		if linked, _ := link.Exists(link.HostName(p.VMI)); linked { // otherwise its DEL has just ended
			unknown = append(unknown, Outcome{
				Attachment: p.Key.String(), VMI: p.VMI, State: Unknown,
				Problem: "its record in " + p.StateDir + " is lost, or that folder is not mounted here",
			})
		}
	}
	return unknown
}
