package diagnose

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/opencontrail/cni/plugins/opencontrail/internal/fault"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/logfile"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/node"
)

type leak struct {
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	Pod    string `json:"pod,omitempty"`
	Reason string `json:"reason"`
	Error  string `json:"error,omitempty"`
}

type leakList struct {
	DryRun bool   `json:"dryRun"`
	Leaks  []leak `json:"leaks"`
}

func gc(ctx context.Context, o options) (report, error) {
	n, err := o.openNode()
	if err != nil {
		return nil, err
	}
	if !o.dryRun {
		n.Log = logfile.Open(n.Config.LogFile, n.Config.LogLevel).With("command", "gc")
	}
	return collect(ctx, n, o.dryRun)
}

func collect(ctx context.Context, n *node.Node, dryRun bool) (leakList, error) {
	ctx, cancel := context.WithTimeout(ctx, n.Config.Timeout)
	defer cancel()
	collector := n.Collector(dryRun)
	collector.Thorough = true
	err := collector.Collect(ctx, "", n.Dead)
	list := leakList{dryRun, []leak{}}
	for _, found := range collector.Leaks {
		entry := leak{Kind: found.Kind, Name: found.Name, Pod: found.Pod, Reason: found.Reason}
		if found.Err != nil {
			entry.Error = fault.Message(found.Err)
		}
		list.Leaks = append(list.Leaks, entry)
	}
	return list, err
}

func (l leakList) sound() bool {
	return !slices.ContainsFunc(l.Leaks, func(entry leak) bool { return entry.Error != "" })
}

func (l leakList) print(w io.Writer) {
	if len(l.Leaks) == 0 {
		fmt.Fprintln(w, "Nothing to reclaim.")
	}
	for _, entry := range l.Leaks {
		if entry.Pod != "" {
			entry.Name += " (" + entry.Pod + ")"
		}
		switch {
		case entry.Error != "":
			fmt.Fprintf(w, "could not reclaim %s %s: %s\n", entry.Kind, entry.Name, entry.Error)
		case l.DryRun:
			fmt.Fprintf(w, "would reclaim %s %s: %s\n", entry.Kind, entry.Name, entry.Reason)
		default:
			fmt.Fprintf(w, "reclaimed %s %s: %s\n", entry.Kind, entry.Name, entry.Reason)
		}
	}
}
