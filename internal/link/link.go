package link

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"strings"
	"unicode/utf8"

	"github.com/containernetworking/cni/pkg/utils"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// Spec describes a pod's interface and its end on the host.
type Spec struct {
	HostName string
	PodName  string
	MAC      net.HardwareAddr // of the pod's end
	MTU      int
	Label    string // kept in the alias of the host's end; up to MaxLabel bytes

	// With a VLAN, the host's end is that VLAN on Parent and the pod's is a macvlan.
	// Otherwise the two are a veth pair.
	VLAN   int
	Parent string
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
	if !utf8.ValidString(name) {
		return errors.New("it is not UTF-8, so it cannot be recorded")
	}
	if name == "all" || name == "default" || strings.Contains(name, "%") {
		return errors.New(`the kernel reserves "all", "default" and names with a %`)
	}
	return nil
}

// Create makes both ends, in place of an earlier sandbox's, and brings them up. It
// returns the MAC of the host's. After an error, Remove takes away what is left.
func (ns *Namespace) Create(spec Spec) (net.HardwareAddr, error) {
	create := ns.createVeth
	if spec.VLAN != 0 {
		create = ns.createMacvlan
	}
	if err := create(spec); err != nil {
		return nil, err
	}
	if err := ns.netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: spec.PodName}}); err != nil {
		return nil, fmt.Errorf("bring %s up in the pod: %w", spec.PodName, err)
	}
	// Asking for a link also makes the kernel finish a change of carrier, so that
	// packets are not dropped for a while after.
	hostEnd, err := host().LinkByName(spec.HostName)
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
	err := host().LinkAdd(veth)
	if errors.Is(err, unix.EEXIST) {
		err = Remove(spec.HostName)
		if err == nil {
			err = host().LinkAdd(veth)
		}
	}
	if err != nil {
		return fmt.Errorf("create veth %s with %s in the pod: %w", spec.HostName, spec.PodName, err)
	}
	err = setLabel(veth, spec.Label)
	ns.skip(keepHostStackOut(veth))
	return err
}

// hostMAC is a locally administered MAC that differs from the pod's.
func hostMAC(pod net.HardwareAddr) net.HardwareAddr {
	mac := append(net.HardwareAddr{0xfe}, pod[1:]...)
	if pod[0] == mac[0] {
		mac[0] = 0xfa
	}
	return mac
}

// Remove deletes a host's end, and with it the pod's. It leaves alone a link
// of a kind that Create does not make. The name may be empty.
func Remove(name string) error {
	if name == "" {
		return nil
	}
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
