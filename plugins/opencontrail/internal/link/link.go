package link

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"

	"github.com/containernetworking/cni/pkg/utils"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// host is one socket for all requests to the host's namespace.
var host = sync.OnceValue(func() *netlink.Handle {
	handle, err := netlink.NewHandle(unix.NETLINK_ROUTE)
	if err != nil {
		return &netlink.Handle{} // it tries again with each request, and so reports the error
	}
	return handle
})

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

// Create makes both ends, in place of an earlier sandbox's. The pod's stays down
// until Configure. After an error, Remove clears what is left.
func (ns *Namespace) Create(spec Spec) error {
	if spec.Parent != "" {
		return ns.createMacvlan(spec)
	}
	return ns.createVeth(spec)
}

// HostMAC reads a host link's MAC. Asking for a link also makes the kernel
// finish a change of carrier, so that packets are not dropped for a while after.
func HostMAC(name string) (net.HardwareAddr, error) {
	hostEnd, err := host().LinkByName(name)
	if err != nil {
		return nil, fmt.Errorf("read back link %s: %w", name, err)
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
	err := host().LinkAdd(veth)
	if errors.Is(err, unix.EEXIST) {
		if err = Remove(spec.HostName); err == nil {
			err = host().LinkAdd(veth)
		}
	}
	if err != nil {
		return fmt.Errorf("create veth %s with %s in the pod: %w", spec.HostName, spec.PodName, err)
	}
	return keepHostStackOut(veth)
}

// keepHostStackOut denies the host a link-local address on the pod's network,
// and the pod a way to send it router advertisements. disable_ipv6 would do
// both, but that write spins while any other process changes a link.
func keepHostStackOut(link netlink.Link) error {
	const none = 1 // IN6_ADDR_GEN_MODE_NONE
	if err := host().LinkSetIP6AddrGenMode(link, none); err != nil && !errors.Is(err, unix.EAFNOSUPPORT) && !errors.Is(err, unix.EINVAL) {
		return fmt.Errorf("turn off IPv6 addresses on %s: %w", link.Attrs().Name, err)
	}
	return setIPv6(link.Attrs().Name, "0", "accept_ra")
}

// hostMAC is a locally administered MAC that differs from the pod's.
func hostMAC(pod net.HardwareAddr) net.HardwareAddr {
	mac := append(net.HardwareAddr{0xfe}, pod[1:]...)
	if pod[0] == mac[0] {
		mac[0] = 0xfa
	}
	return mac
}

// Exists reports whether the host has a link of that name.
func Exists(name string) (bool, error) {
	found, err := byName(host(), name)
	return found != nil, err
}

// Remove deletes a host's end, and with it the pod's. It leaves alone a link
// of a kind that Create does not make.
func Remove(name string) error {
	found, err := byName(host(), name)
	if found == nil || found.Type() != "veth" && found.Type() != "vlan" {
		return err
	}
	// The link also vanishes by itself when the pod's namespace is destroyed.
	if err := host().LinkDel(found); err != nil && !errors.Is(err, unix.ENODEV) {
		return fmt.Errorf("delete link %s: %w", name, err)
	}
	return nil
}
