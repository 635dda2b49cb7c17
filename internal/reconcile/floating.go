package reconcile

import (
	"context"
	"fmt"
	"time"

	"github.com/opencontrail/cni/internal/fault"
)

// floatingDelay is how long a control node may take to tell the agent of a floating IP. ADD does not wait for that.
const floatingDelay = time.Minute

// checkFloatingIPs finds one that the container has asked for, and that has been unlinked since.
func checkFloatingIPs(ctx context.Context, i *Inspection) {
	if len(i.Port.FloatingIPs) == 0 {
		return
	}
	lacked, err := i.node.Contrail.LackedFloatingIPs(ctx, i.Port)
	switch {
	case len(lacked) == 0:
		i.Unseen = err
	case time.Since(i.Record.Created) < floatingDelay:
		i.Unseen = fmt.Errorf("the agent does not have floating IP %s for port %s yet", lacked[0], i.Port.VMI)
	default:
		i.Agent = fault.Join(i.Agent, fmt.Errorf("the agent does not have floating IP %s for port %s; restart the container to link it again", lacked[0], i.Port.VMI))
	}
}
