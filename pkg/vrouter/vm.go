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
