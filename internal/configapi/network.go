package configapi

import (
	"context"
	"errors"
)

// ForwardingMode says whether a network routes, bridges, or does both.
type ForwardingMode string

// The modes that bridge. The third, "l3", only routes.
const (
	ModeL2L3 ForwardingMode = "l2_l3"
	ModeL2   ForwardingMode = "l2"
)

// Network is what a port needs to know of a virtual network.
type Network struct {
	Subnets []Subnet
	// PortSecurity means that its ports are meant to have security groups.
	PortSecurity bool
}

const kindVRouterConfig Kind = "global-vrouter-config"

type vrouterConfigJSON struct {
	Mode ForwardingMode `json:"forwarding_mode"`
}

func (vrouterConfigJSON) Kind() Kind { return kindVRouterConfig }

// ForwardingMode returns a network's mode as an agent chooses it: the network's own,
// or else the cluster's, or else ModeL2L3.
func (c *Client) ForwardingMode(ctx context.Context, networkID string) (ForwardingMode, error) {
	network, err := Get[networkJSON](ctx, c, networkID)
	if err != nil || network.Properties.Mode != "" {
		return network.Properties.Mode, err
	}
	ref, err := c.Resolve(ctx, kindVRouterConfig, []string{"default-global-system-config", "default-global-vrouter-config"})
	if errors.Is(err, ErrNotFound) {
		return ModeL2L3, nil
	} else if err != nil {
		return "", err
	}
	cluster, err := Get[vrouterConfigJSON](ctx, c, ref.UUID)
	if err != nil || cluster.Mode != "" {
		return cluster.Mode, err
	}
	return ModeL2L3, nil
}
