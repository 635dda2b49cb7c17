package diagnose

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/reconcile"
)

// This file has doctor's checks of what is attached to the node, and of what is stale.

func (c *checkup) checkStale(ctx context.Context, nodes []*port.Node) []removal {
	found, err := runPasses(ctx, nodes, true)
	counts := map[string]int{}
	for _, entry := range found.Removals {
		if entry.Hold != nil {
			c.warn("leaks", heldDetail(entry), entry.Hold.Advice)
		} else {
			counts[entry.Kind]++
		}
		if entry.Error != "" {
			err = errors.New(entry.Error)
		}
	}
	switch {
	case err != nil:
		c.fail("leaks", err, `run this as root, and check "state-dir"`)
	case len(counts) > 0:
		c.fail("leaks", fmt.Errorf("stale attachments: %d, stale ports: %d, pending deletes: %d",
			counts[reconcile.StaleAttachment], counts[reconcile.StalePort], counts[reconcile.PendingDelete]),
			"run opencontrail gc, or leave them to a later ADD or DEL")
	case len(found.Removals) == 0:
		c.pass("leaks", "none, and no delete is pending")
	}
	return found.Removals
}

func heldDetail(entry removal) string {
	port := entry.Name
	if entry.Pod != "" {
		port += " (" + entry.Pod + ")"
	}
	return fmt.Sprintf("the delete of port %s is pending; when last tried: %s", port, entry.Hold.Problem)
}

// withoutStale drops the rows that are already reported as stale.
func withoutStale(rows []row, stale []removal) []row {
	return slices.DeleteFunc(slices.Clone(rows), func(r row) bool {
		return slices.ContainsFunc(stale, func(entry removal) bool { return entry.Name == r.key.String() })
	})
}

func (c *checkup) checkPorts(all []row) {
	all = slices.DeleteFunc(slices.Clone(all), func(r row) bool { return r.Busy }) // not attached yet, or no longer
	rows := slices.DeleteFunc(slices.Clone(all), func(r row) bool { return r.Unknown != "" && r.Problems == problems{} })
	i := slices.IndexFunc(all, func(r row) bool { return r.Unknown != "" })
	if len(rows) < len(all) {
		c.warn("ports", fmt.Sprintf("%d of %d were not checked, such as %s: %s", len(all)-len(rows), len(all), all[i].owner(), all[i].Unknown),
			"opencontrail ports lists them all")
		if len(rows) == 0 {
			return
		}
	}
	unsound := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.Problems == problems{} })
	unseen := slices.ContainsFunc(rows, func(r row) bool { return r.PodUnseen != "" })
	switch {
	case len(unsound) > 0:
		first := unsound[0]
		c.fail("ports", fmt.Errorf("%d of %d differ from their record, such as %s: %s", len(unsound), len(rows), first.owner(), first.Problems.list()[0]),
			"opencontrail ports lists them all; "+first.advice())
	case unseen:
		c.pass("ports", "%d attached; host links, port files and agent agree", len(rows))
	default:
		c.pass("ports", "%d attached; kernel, port files and agent agree", len(rows))
	}
	if unseen {
		c.warnUnseen("ports")
	}
}

func (c *checkup) warnUnseen(check string) {
	c.warn(check, "addresses and routes inside pods were not checked, since their namespaces cannot be entered from here",
		"to check those too, run the installed opencontrail, as in /opt/cni/bin, as root on the node itself")
}
