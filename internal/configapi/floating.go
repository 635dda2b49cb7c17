package configapi

import (
	"context"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
)

// FloatingIP is a further address that leads to the VMIs to which it refers. A list
// of VMIs that is empty but not nil had only VMIs that the caller may not read.
type FloatingIP struct {
	Meta
	ParentType Kind   `json:"parent_type"` // a pool or, for the address of a Kubernetes Service, an instance-ip
	Address    string `json:"floating_ip_address"`
	// FixedAddress is what the agent translates Address to. Without one, it takes the port's own address.
	FixedAddress string `json:"floating_ip_fixed_ip_address"`
	Interfaces   []Ref  `json:"virtual_machine_interface_refs"`
}

// Kind is KindFloatingIP.
func (FloatingIP) Kind() Kind { return KindFloatingIP }

// Addr is unset if the floating IP has no valid address.
func (f FloatingIP) Addr() netip.Addr { return optionalAddr(f.Address) }

// FixedAddr is unset if the floating IP follows its port's address.
func (f FloatingIP) FixedAddr() netip.Addr { return optionalAddr(f.FixedAddress) }

// FloatingIPsAt reads the floating IPs that have an address, of those that the caller
// may read. There can be several, since the subnets of two networks may overlap.
func (c *Client) FloatingIPsAt(ctx context.Context, addr netip.Addr) ([]FloatingIP, error) {
	filter := "floating_ip_address==" + strconv.Quote(addr.String())
	found, err := list[FloatingIP](ctx, c, KindFloatingIP, "filters", filter)
	// A server lists everything if it does not understand a filter.
	return slices.DeleteFunc(found, func(f FloatingIP) bool { return f.Addr() != addr }), err
}

// ClearFixedAddress makes a floating IP follow its port's address. Link and Unlink leave the fixed address as it is.
func (c *Client) ClearFixedAddress(ctx context.Context, id string) error {
	type change struct {
		FixedAddress *string `json:"floating_ip_fixed_ip_address"`
	}
	var answer envelope
	path := objectPath(KindFloatingIP, id)
	if err := c.call(ctx, http.MethodPut, path, map[Kind]change{KindFloatingIP: {}}, &answer); err != nil {
		return err
	}
	if err := answer.open(KindFloatingIP, &Meta{}); err != nil {
		return c.badReply(http.MethodPut, path, err)
	}
	return nil
}
