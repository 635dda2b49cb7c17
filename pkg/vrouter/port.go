package vrouter

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
)

// PortType tells the agent what is behind a port.
type PortType int

const (
	// VMPort makes the agent subscribe to the VM's config. A DPDK vRouter
	// takes it for a DPDK port rather than a kernel device.
	VMPort PortType = 0
	// NamespacePort is a kernel device whose config reaches the agent because
	// a manager has linked the VM to this vRouter.
	NamespacePort PortType = 1
)

// Port asks the agent to connect a host link to a virtual machine interface (VMI).
type Port struct {
	ID          string // the VMI's uuid
	VMID        string
	NetworkID   string
	ProjectID   string // may be empty
	DisplayName string // the agent registers it in DNS; may be empty
	LinkName    string
	MAC         net.HardwareAddr
	IPv4, IPv6  netip.Addr // where unset, the agent takes the address from its config
	Type        PortType

	// Owner says who plugged the port. It is kept in the port file, under a
	// key that the agent ignores.
	Owner string
}

// portJSON is the body of POST /port and the content of a port file.
type portJSON struct {
	ID          string   `json:"id"`
	VMID        string   `json:"instance-id"`
	NetworkID   string   `json:"vn-id"`
	ProjectID   string   `json:"vm-project-id"`
	DisplayName string   `json:"display-name"`
	LinkName    string   `json:"system-name"`
	IPv4        string   `json:"ip-address"`
	IPv6        string   `json:"ip6-address"`
	MAC         string   `json:"mac-address"`
	Type        PortType `json:"type"`
	RxVLAN      int      `json:"rx-vlan-id"`
	TxVLAN      int      `json:"tx-vlan-id"`
	Owner       string   `json:"cni-owner,omitempty"`
}

func (p Port) encode() ([]byte, error) {
	if err := errors.Join(checkUUID("id", p.ID), checkUUID("instance-id", p.VMID)); err != nil {
		return nil, err
	}
	return json.Marshal(portJSON{
		ID: p.ID, VMID: p.VMID, NetworkID: p.NetworkID, ProjectID: p.ProjectID,
		DisplayName: p.DisplayName, LinkName: p.LinkName, MAC: p.MAC.String(), Type: p.Type,
		IPv4:   cmp.Or(p.IPv4, netip.IPv4Unspecified()).String(),
		IPv6:   cmp.Or(p.IPv6, netip.IPv6Unspecified()).String(),
		RxVLAN: -1, TxVLAN: -1, Owner: p.Owner,
	})
}

func (j portJSON) port() (Port, error) {
	mac, err := ParseMAC(j.MAC)
	return Port{
		ID: j.ID, VMID: j.VMID, NetworkID: j.NetworkID, ProjectID: j.ProjectID,
		DisplayName: j.DisplayName, LinkName: j.LinkName, MAC: mac, Type: j.Type,
		IPv4: optionalAddr(j.IPv4), IPv6: optionalAddr(j.IPv6), Owner: j.Owner,
	}, errors.Join(checkUUID("id", j.ID), err)
}

// optionalAddr treats the agent's ways of saying "none" alike.
func optionalAddr(text string) netip.Addr {
	addr, err := netip.ParseAddr(text)
	if err != nil || addr.IsUnspecified() || addr.Zone() != "" {
		return netip.Addr{}
	}
	return addr
}

// PortState is what the agent knows of a port. A 3.x agent only echoes what
// was posted. Any address may be unset.
type PortState struct {
	ID       string
	VMID     string
	LinkName string
	MAC      net.HardwareAddr

	IPv4, Gateway4, DNS4 netip.Addr
	PrefixLen4           int // 0 on 3.x; no release reports IPv6's
	IPv6, Gateway6, DNS6 netip.Addr
}

func decodePortState(data []byte) (PortState, error) {
	var reply struct {
		portJSON
		PrefixLen4 int    `json:"plen"`
		Gateway4   string `json:"gateway"`
		DNS4       string `json:"dns-server"`
		NewIPv6    string `json:"v6-ip-address"`
		Gateway6   string `json:"v6-gateway"`
		DNS6       string `json:"v6-dns-server"`
	}
	if err := json.Unmarshal(data, &reply); err != nil {
		return PortState{}, err
	}
	if reply.portJSON == (portJSON{}) {
		return PortState{}, ErrNotFound // 3.0 answers 200 {}
	}
	reply.IPv6 = cmp.Or(reply.NewIPv6, reply.IPv6)
	port, err := reply.port()
	if err != nil {
		return PortState{}, err
	}
	if reply.PrefixLen4 < 0 || reply.PrefixLen4 > 32 {
		return PortState{}, fmt.Errorf("plen %d is not a prefix length", reply.PrefixLen4)
	}
	state := PortState{ID: port.ID, VMID: port.VMID, LinkName: port.LinkName, MAC: port.MAC, PrefixLen4: reply.PrefixLen4}
	address := func(field, text string, bits int) netip.Addr {
		if addr, bad := netip.ParseAddr(text); text != "" && (bad != nil || addr.BitLen() != bits || addr.Is4In6()) {
			err = fmt.Errorf("%s %.80q is not an address of its family", field, text)
		}
		return optionalAddr(text)
	}
	state.IPv4 = address("ip-address", reply.IPv4, 32)
	state.Gateway4 = address("gateway", reply.Gateway4, 32)
	state.DNS4 = address("dns-server", reply.DNS4, 32)
	state.IPv6 = address("v6-ip-address", reply.IPv6, 128)
	state.Gateway6 = address("v6-gateway", reply.Gateway6, 128)
	state.DNS6 = address("v6-dns-server", reply.DNS6, 128)
	return state, err
}

// AddPort posts a port. Success proves little: the agent answers 200 even when
// it drops the port, and keeps the old link name of one that it already holds.
// Write the port file first, and confirm with Port.
func (c *Client) AddPort(ctx context.Context, port Port) error {
	body, err := port.encode()
	if err != nil {
		return err
	}
	return c.do(ctx, http.MethodPost, "/port", body, nil)
}

// Port reads a port by its VMI's uuid. From 4.0 the answer is ErrNotFound
// until the port is posted and its config has reached the agent.
func (c *Client) Port(ctx context.Context, id string) (state PortState, err error) {
	if err := checkUUID("port", id); err != nil {
		return PortState{}, err
	}
	err = c.do(ctx, http.MethodGet, "/port/"+id, nil, func(data []byte) (err error) {
		if state, err = decodePortState(data); err == nil && state.ID != id {
			return fmt.Errorf("id is %s, another port's", state.ID)
		}
		return err
	})
	return state, err
}

// DeletePort removes a port and its file; an unknown port is no error. The
// agent queues the request, and a port that is posted again too soon can stay
// ErrNotFound until it is deleted once more.
func (c *Client) DeletePort(ctx context.Context, id string) error {
	if err := checkUUID("port", id); err != nil {
		return err
	}
	return c.do(ctx, http.MethodDelete, "/port/"+id, nil, nil)
}

// Ping checks that an agent answers. It is safe to poll on every release.
func (c *Client) Ping(ctx context.Context) error {
	_, err := c.Port(ctx, noSuchID)
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}
