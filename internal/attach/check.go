package attach

import (
	"context"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/reconcile"
	"github.com/opencontrail/cni/internal/store"
)

// Check compares the kernel, the port files and the agent with a container's
// records, and returns every difference. It changes nothing.
func Check(ctx context.Context, n *port.Node, records []*store.Record, netns string, amend func(*link.Expected)) error {
	inspector := reconcile.Inspector{Amend: amend}
	var differences, unknown error
	for _, record := range records {
		record.Netns = netns
		for _, p := range record.Ports {
			found := inspector.Inspect(ctx, n, record, p)
			differences = fault.Join(differences, found.Differences(), found.PodUnseen)
			unknown = fault.Join(unknown, found.Unknown)
			if found.Unseen != nil {
				n.Log.Warn("could not check that the port is active", "vmi", p.VMI, "reason", found.Unseen)
			}
		}
	}
	if differences != nil && unknown == nil {
		return fault.New(fault.Drifted, "%w", differences)
	}
	return fault.Join(unknown, differences) // if the agent does not answer, the code stays "try again later"
}
