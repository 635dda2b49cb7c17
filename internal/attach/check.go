package attach

import (
	"context"
	"errors"
	"io/fs"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/official"
	"github.com/opencontrail/cni/internal/port"
)

// Check compares the kernel, the port file and the agent with what ADD recorded,
// and returns every difference. It changes nothing.
func Check(ctx context.Context, n *port.Node, request contrail.Request, netns string, amend port.Amend) error {
	var ports []port.Health
	switch record, err := n.Store.Read(request.Key); {
	case err == nil:
		record.Netns = netns
		ports = n.Inspect(ctx, record, amend)
	case errors.Is(err, fs.ErrNotExist):
		for _, file := range official.FilesOf(n, request) {
			file.Netns = netns
			ports = append(ports, official.Inspect(ctx, n, file, amend))
		}
	default:
		return fault.New(fault.IO, "%w", err)
	}
	if ports == nil {
		return fault.New(fault.UnknownContainer,
			"there is no record %s: the container was never attached, or a later sandbox or gc has removed it", n.Store.RecordPath(request.Key))
	}
	var differences error
	for _, health := range ports {
		if differences = fault.Join(differences, health.Err(), health.PodUnseen); health.Unseen != nil {
			n.Log.Warn("could not check that the port is active", "vmi", health.VMI, "reason", health.Unseen)
		}
	}
	// An agent that does not answer keeps its "try again later".
	if differences != nil && fault.CodeOf(differences) != fault.TryLater {
		return fault.New(fault.Drifted, "%w", differences)
	}
	return differences
}
