package link

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/containernetworking/cni/pkg/utils"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// host acts in the namespace of the calling thread.
var host = &netlink.Handle{}

// Spec describes a pod's interface and its end on the host.
type Spec struct {
	HostName string
	PodName  string
	MAC      net.HardwareAddr // of the pod's end
	MTU      int

	// With a Parent, the host's end is a VLAN on it and the pod's is a macvlan.
	// Otherwise the two are a veth pair.
	Parent string
	VLAN   int
}

// HostName names the host's end after the VMI. The agent never renames a port,
// so every sandbox of a pod has to use the same name.
func HostName(vmi string) string {
	sum := sha256.Sum256([]byte(vmi))
	return fmt.Sprintf("tap%x", sum[:6])
}

// CheckName refuses what the kernel would not take as a link's name, or not literally.
func CheckName(name string) error {
	if err := utils.ValidateInterfaceName(name); err != nil {
		return errors.New(err.Msg)
	}
	if name == "all" || name == "default" || strings.Contains(name, "%") {
		return errors.New(`the kernel reserves "all", "default" and names with a %`)
	}
	return nil
}

// Create makes both ends and brings them up, in place of an earlier sandbox's.
// It returns the MAC of the host's end. After an error, Remove clears what is left.
func (ns *Namespace) Create(spec Spec) (net.HardwareAddr, error) {
	create := ns.createVeth
	if spec.Parent != "" {
		create = ns.createMacvlan
	}
	if err := Remove(spec.HostName); err != nil {
		return nil, err
	}
	if err := create(spec); err != nil {
		return nil, err
	}
	// The addresses come from Contrail: they need no duplicate detection, and
	// vRouter's advertisements must not add addresses or default routes.
	err := ns.inside(func() error {
		return errors.Join(setIPv6(spec.PodName, "accept_dad", "0"), setIPv6(spec.PodName, "accept_ra", "0"))
	})
	if err != nil {
		return nil, err
	}
	if err := ns.netlink.LinkSetUp(named(spec.PodName)); err != nil {
		return nil, fmt.Errorf("bring %s up in the pod: %w", spec.PodName, err)
	}
	hostEnd, err := host.LinkByName(spec.HostName)
	if err != nil {
		return nil, fmt.Errorf("read back link %s: %w", spec.HostName, err)
	}
	return hostEnd.Attrs().HardwareAddr, nil
}

// createVeth sets everything in one request. A later move or rename would be
// slow, and udev replaces a MAC that the kernel chose.
func (ns *Namespace) createVeth(spec Spec) error {
	attrs := netlink.NewLinkAttrs()
	attrs.Name, attrs.MTU, attrs.Flags = spec.HostName, spec.MTU, net.FlagUp
	attrs.HardwareAddr = hostMAC(spec.MAC)
	// Left to itself the kernel makes a queue per CPU, then waits for an RCU
	// grace period to shrink them to one.
	attrs.NumTxQueues, attrs.NumRxQueues = 1, 1
	veth := netlink.NewVeth(attrs)
	veth.PeerName, veth.PeerHardwareAddr, veth.PeerNamespace = spec.PodName, spec.MAC, netlink.NsFd(ns.handle)
	if err := host.LinkAdd(veth); err != nil {
		return fmt.Errorf("create veth %s with %s in the pod: %w", spec.HostName, spec.PodName, err)
	}
	return keepHostStackOut(spec.HostName)
}

// keepHostStackOut denies the host a link-local address on the pod's network,
// and the pod a way to send it router advertisements.
func keepHostStackOut(name string) error { return setIPv6(name, "disable_ipv6", "1") }

// hostMAC is a locally administered MAC that differs from the pod's.
func hostMAC(pod net.HardwareAddr) net.HardwareAddr {
	mac := append(net.HardwareAddr{0xfe}, pod[1:]...)
	if pod[0] == mac[0] {
		mac[0] = 0xfa
	}
	return mac
}

func named(name string) netlink.Link {
	return &netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: name}}
}

// Exists reports whether the host has a link of that name.
func Exists(name string) (bool, error) {
	found, err := byName(host, name)
	return found != nil, err
}

// Remove deletes a host's end, and with it the pod's. It leaves alone a link
// of a kind that Create does not make.
func Remove(name string) error {
	found, err := byName(host, name)
	if found == nil || found.Type() != "veth" && found.Type() != "vlan" {
		return err
	}
	// The link also vanishes by itself when the pod's namespace is destroyed.
	if err := host.LinkDel(found); err != nil && !errors.Is(err, unix.ENODEV) {
		return fmt.Errorf("delete link %s: %w", name, err)
	}
	return nil
}
