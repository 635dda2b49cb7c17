package contrail

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/opencontrail/cni/internal/configapi"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/store"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// fallbackTimeout is for the config API, in introspect's place. Nothing fails for want of its answer.
const fallbackTimeout = 2 * time.Second

// Activity says whether a port carries traffic, and if not, why.
func (c *Contrail) Activity(ctx context.Context, vmi string) (vrouter.Activity, error) {
	return introspect(ctx, c, func(ctx context.Context, pages *vrouter.Introspect) (vrouter.Activity, error) {
		return pages.Activity(ctx, vmi)
	})
}

// LackedFloatingIPs returns those of a port's that the agent does not have for it.
func (c *Contrail) LackedFloatingIPs(ctx context.Context, port store.Port) ([]netip.Addr, error) {
	entry, err := introspect(ctx, c, func(ctx context.Context, pages *vrouter.Introspect) (vrouter.PortEntry, error) {
		return pages.PortEntry(ctx, port.VMI)
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(port.FloatingIPs), func(asked netip.Addr) bool {
		return slices.ContainsFunc(entry.FloatingIPs, func(has vrouter.FloatingIP) bool { return has.Address == asked })
	}), nil
}

// meanings explain introspect's reasons.
var meanings = map[string]string{
	"vn-null":       " (it has no config)",
	"vrf-null":      " (it has no routing instance)",
	"no-dev":        " (its link does not exist)",
	"os-state-down": " (its link has no carrier)",
	"admin-down":    " (the VMI is disabled)",
	"vn-admin-down": " (its network is disabled)",
}

// WhyInactive words an Activity for people. It is nil for an active port.
func WhyInactive(vmi string, activity vrouter.Activity) error {
	if activity.Active {
		return nil
	}
	var reasons []string
	for _, reason := range activity.Reasons {
		reasons = append(reasons, fmt.Sprintf("%.40q%s", reason, meanings[reason]))
	}
	return fmt.Errorf("the agent says that port %s is inactive: %s", vmi, cmp.Or(strings.Join(reasons, ", "), "it gives no reason"))
}

// ControlNode returns the address of a control node that the agent is connected to.
func (c *Contrail) ControlNode(ctx context.Context) (string, error) {
	nodes, err := introspect(ctx, c, func(ctx context.Context, pages *vrouter.Introspect) ([]vrouter.ControlNode, error) {
		return pages.ControlNodes(ctx)
	})
	if err != nil {
		return "", err
	}
	var tried []string
	for _, node := range nodes {
		if node.Connected {
			return node.Address, nil
		}
		tried = append(tried, node.Address)
	}
	return "", fault.Advise(fault.New(fault.TryLater, "the agent is connected to no control node (it tries %.80q)", tried),
		"check that the control nodes run, and that this node reaches their XMPP port, 5269")
}

// Explain names the control node as the reason for an ErrNoConfig, if it is.
func (c *Contrail) Explain(ctx context.Context, err error) error {
	if !errors.Is(err, ErrNoConfig) {
		return err
	}
	if _, away := c.ControlNode(ctx); away != nil && !errors.Is(away, ErrNoIntrospect) {
		return fault.Advise(fmt.Errorf("%w, and %w", err, away), "%s", fault.AdviceOf(away))
	}
	return err
}

// Subnet finds the prefix that holds an address, which the agent's port API does
// not report for IPv6. It asks introspect, and then the config API if there is one.
func (c *Contrail) Subnet(ctx context.Context, networkID string, addr netip.Addr) (netip.Prefix, error) {
	prefixes, unread := introspect(ctx, c, func(ctx context.Context, pages *vrouter.Introspect) ([]netip.Prefix, error) {
		return pages.Subnets(ctx, networkID)
	})
	if i := slices.IndexFunc(prefixes, func(p netip.Prefix) bool { return p.Contains(addr) }); i >= 0 {
		return prefixes[i], nil
	}
	if api, err := c.API(); err == nil {
		ctx, cancel := context.WithTimeout(ctx, fallbackTimeout)
		defer cancel()
		network, err := api.NetworkFor(ctx, networkID, configapi.Interface{})
		if subnet, ok := subnetOf(network.Subnets, addr); ok {
			return subnet.Prefix, nil
		}
		unread = fault.Join(unread, err)
	}
	return netip.Prefix{}, fault.Join(fmt.Errorf("the subnet of %s is unknown", addr), unread)
}
