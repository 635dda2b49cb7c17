package vrouter

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
)

// Generation groups the releases by how a VM's config is looked up.
type Generation int

// The generations, oldest first.
const (
	NoLookup     Generation = iota + 1 // 3.x
	LookupByUUID                       // 4.0 to 2005
	LookupByName                       // 2008 and later, OpenSDN
)

func (g Generation) String() string {
	switch g {
	case NoLookup:
		return "3.x"
	case LookupByUUID:
		return "4.0 to 2005"
	case LookupByName:
		return "2008 or later"
	}
	return "unknown"
}

// Generation detects the agent's release from the routes that it has. It
// changes nothing, but costs an old agent a little memory, so do not poll it.
func (c *Client) Generation(ctx context.Context) (Generation, error) {
	generation, _, err := c.Detect(ctx, "not-a-uuid")
	if failed, ok := errors.AsType[*Error](err); ok {
		failed.Request = "detecting its release" // the probe's path would only mislead
	}
	return generation, err
}

// Detect is Generation with a VM's name as the probe, which saves a request: if
// the agent looks up by name and has that VM, its interfaces come back too.
func (c *Client) Detect(ctx context.Context, vmName string) (Generation, []Interface, error) {
	interfaces, err := c.VMConfig(ctx, vmName)
	if err == nil || errors.Is(err, ErrNotFound) {
		return LookupByName, interfaces, nil
	} else if !errors.Is(err, ErrNoRoute) {
		return 0, nil, err
	}
	switch hasLookup, err := c.HasLookup(ctx); {
	case err != nil:
		return 0, nil, err
	case hasLookup:
		return LookupByUUID, nil, nil
	}
	return NoLookup, nil, nil
}

// HasLookup reports whether the agent is 4.0 or later. Unlike Generation, it
// costs those releases nothing.
func (c *Client) HasLookup(ctx context.Context) (bool, error) {
	_, err := c.VMPort(ctx, noSuchID)
	if errors.Is(err, ErrNoRoute) {
		return false, nil
	} else if errors.Is(err, ErrNotFound) {
		return true, nil
	}
	return err == nil, err
}

// Interface is one VMI of a VM, as the controller configured it.
type Interface struct {
	ID          string
	VMID        string
	NetworkID   string
	NetworkName string // from 5.1
	MAC         net.HardwareAddr
	VLAN        int               // 0 unless it is a sub-interface
	Annotations map[string]string // from 5.1
}

// VMConfig lists a VM's interfaces, whether or not they are plugged. The key
// is the VM's uuid or its name, as Generation says.
func (c *Client) VMConfig(ctx context.Context, key string) (interfaces []Interface, err error) {
	err = c.do(ctx, http.MethodGet, "/vm-cfg/"+url.PathEscape(key), nil, func(data []byte) (err error) {
		interfaces, err = decodeVMConfig(data)
		return err
	})
	return interfaces, err
}

func decodeVMConfig(data []byte) ([]Interface, error) {
	var replies []struct {
		ID          string   `json:"id"`
		OldVMID     string   `json:"instance-id"`
		VMID        string   `json:"vm-uuid"`
		NetworkID   string   `json:"vn-id"`
		NetworkName string   `json:"vn-name"`
		MAC         string   `json:"mac-address"`
		VLAN        int      `json:"vlan-id"`
		Annotations []string `json:"annotations"`
	}
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) { // up to 5.0
		data = fmt.Appendf(nil, "[%s]", data)
	}
	if err := json.Unmarshal(data, &replies); err != nil {
		return nil, err
	}
	if len(replies) == 0 {
		return nil, errors.New("the list of interfaces is empty")
	}
	var interfaces []Interface
	for _, r := range replies {
		vmi := Interface{
			ID: r.ID, VMID: cmp.Or(r.VMID, r.OldVMID), NetworkID: r.NetworkID, NetworkName: r.NetworkName,
			Annotations: map[string]string{},
		}
		var err error
		vmi.MAC, err = ParseMAC(r.MAC)
		if err := cmp.Or(checkUUID("id", vmi.ID), checkUUID("vm-uuid", vmi.VMID), checkUUID("vn-id", vmi.NetworkID), err); err != nil {
			return nil, err
		}
		if r.VLAN >= 1 && r.VLAN <= 4094 {
			vmi.VLAN = r.VLAN
		}
		for _, text := range r.Annotations { // each is "{key:value}"
			key, value, _ := strings.Cut(strings.TrimSuffix(strings.TrimPrefix(text, "{"), "}"), ":")
			vmi.Annotations[key] = value
		}
		interfaces = append(interfaces, vmi)
	}
	return interfaces, nil
}

// VMPort reads the one port of a VM on releases 4.0 to 5.0, where a port that
// was added through /vm is filed under the VM's uuid alone.
func (c *Client) VMPort(ctx context.Context, vmID string) (state PortState, err error) {
	if err := checkUUID("VM", vmID); err != nil {
		return PortState{}, err
	}
	err = c.do(ctx, http.MethodGet, "/vm/"+vmID, nil, func(data []byte) (err error) {
		state, err = decodePortState(bytes.Trim(data, "[] \n")) // an agent since upgraded sends a list
		return err
	})
	return state, err
}

// DeleteVM removes every port of a VM, whoever added it. From 5.1 it does
// nothing once the controller has dropped the VM's config.
func (c *Client) DeleteVM(ctx context.Context, vmID string) error {
	if err := checkUUID("VM", vmID); err != nil {
		return err
	}
	return c.do(ctx, http.MethodDelete, "/vm/"+vmID, nil, nil)
}
