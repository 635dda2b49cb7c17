package link

import (
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/internal/fault"
)

// officialAlias starts the alias of the VLAN links that we inherit from the official plugin.
const officialAlias = "contrail-k8s-cni-vlan-"

// ErrNoParent means that the link that should carry the VLANs does not exist.
var ErrNoParent = errors.New("there is no such link")

func (ns *Namespace) createMacvlan(spec Spec) error {
	if err := Remove(spec.HostName); err != nil {
		return err
	}
	vlan, err := ns.createVLAN(spec)
	if err != nil {
		return err
	}
	// Older kernels look for the new link's name on the host, which has an eth0
	// too. So the macvlan gets its name once it is in the pod.
	attrs := netlink.NewLinkAttrs()
	attrs.Name, attrs.MTU, attrs.HardwareAddr = "mac"+spec.HostName[3:], spec.MTU, spec.MAC
	attrs.ParentIndex, attrs.Namespace = vlan.Index, netlink.NsFd(ns.handle)
	if err := host().LinkAdd(&netlink.Macvlan{LinkAttrs: attrs, Mode: netlink.MACVLAN_MODE_VEPA}); err != nil {
		return fmt.Errorf("create a macvlan on %s: %w", spec.HostName, err)
	}
	if err := ns.netlink.LinkSetName(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: attrs.Name}}, spec.PodName); err != nil {
		return fmt.Errorf("name the pod's link %s: %w", spec.PodName, err)
	}
	return nil
}

func (ns *Namespace) createVLAN(spec Spec) (*netlink.Vlan, error) {
	parent, err := byName(host(), spec.Parent)
	if err != nil {
		return nil, err
	} else if parent == nil {
		return nil, fmt.Errorf("%s: %w", spec.Parent, ErrNoParent)
	}
	if limit := parent.Attrs().MTU; spec.MTU > limit {
		return nil, fault.New(fault.BadConfig, `"mtu" is %d, above the %d of %s`, spec.MTU, limit, spec.Parent)
	}
	if parent.Attrs().Flags&net.FlagUp == 0 {
		return nil, fault.New(fault.TryLater, `the "parent-interface" %s is down`, spec.Parent)
	}
	vlan := &netlink.Vlan{LinkAttrs: netlink.NewLinkAttrs(), VlanId: spec.VLAN}
	vlan.Name, vlan.MTU, vlan.ParentIndex = spec.HostName, spec.MTU, parent.Attrs().Index
	err = host().LinkAdd(vlan)
	if errors.Is(err, unix.EEXIST) {
		err = freeTag(vlan)
		if err == nil {
			err = host().LinkAdd(vlan)
		}
	}
	if err == nil {
		ns.skip(setIPv6(vlan.Name, "1", "disable_ipv6"))
		err = errors.Join(setLabel(vlan, spec.Label), host().LinkSetUp(vlan))
	}
	if err != nil {
		return nil, fmt.Errorf("create VLAN %d on %s: %w", spec.VLAN, spec.Parent, err)
	}
	return vlan, nil
}

// freeTag removes the link that holds the wanted tag, if it is ours.
// Contrail has given the tag to another VMI, so that link's pod is gone.
func freeTag(wanted *netlink.Vlan) error {
	links, err := dump(host().LinkList)
	if err != nil {
		return err
	}
	for _, link := range links {
		holder, ok := link.(*netlink.Vlan)
		if !ok || holder.ParentIndex != wanted.ParentIndex || holder.VlanId != wanted.VlanId ||
			holder.VlanProtocol == netlink.VLAN_PROTOCOL_8021AD {
			continue
		}
		if !strings.HasPrefix(holder.Alias, ourAlias) && !strings.HasPrefix(holder.Alias, officialAlias) {
			return fmt.Errorf("link %s has that tag and is not this plugin's; delete it if it is stale", holder.Name)
		}
		return Remove(holder.Name)
	}
	return nil
}
