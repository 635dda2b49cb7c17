package port

import (
	"context"
	"errors"
	"fmt"
	"net/netip"

	"github.com/opencontrail/cni/internal/store"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// ErrDiffers means that the agent has the port otherwise than we do. No POST changes that.
var ErrDiffers = errors.New("the agent holds the port")

// Post gives a port to the agent. Repeating that is harmless.
func (n *Node) Post(ctx context.Context, key store.Key, p store.Port) error {
	return n.kind.post(ctx, p.Posted(key))
}

// Unplug takes a port from the agent, which removes its file. The link stays.
func (n *Node) Unplug(ctx context.Context, p store.Port) error {
	return n.kind.unplug(ctx, p)
}

// Compare says how the agent's port differs from ours. It skips what either leaves unset.
func Compare(want store.Port, held vrouter.PortState) error {
	v4, v6 := want.Addrs()
	differs := func(a, b netip.Addr) bool { return a.IsValid() && b.IsValid() && a != b }
	switch {
	case want.VLAN == 0 && held.LinkName != want.HostLink: // a sub-interface's link is the hypervisor's
		return fmt.Errorf("%w under the link %.40q instead of %s", ErrDiffers, held.LinkName, want.HostLink)
	case want.MAC != "" && held.MAC.String() != want.MAC:
		return fmt.Errorf("%w with MAC %s instead of %s", ErrDiffers, held.MAC, want.MAC)
	case held.VMID != want.VM:
		return fmt.Errorf("%w for VM %.40q instead of %s", ErrDiffers, held.VMID, want.VM)
	case differs(held.IPv4, v4):
		return fmt.Errorf("%w with address %s instead of %s", ErrDiffers, held.IPv4, v4)
	case differs(held.IPv6, v6):
		return fmt.Errorf("%w with address %s instead of %s", ErrDiffers, held.IPv6, v6)
	}
	return nil
}
