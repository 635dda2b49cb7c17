package link

import (
	"fmt"
	"net"
	"slices"

	"github.com/vishvananda/netlink"
)

// connected reports whether two links are the ends of one pair. Before Linux 4.1 the kernel
// does not say what a veth's peer is, and there a veth of the expected name is taken to be it.
func connected(podEnd, hostEnd netlink.Link, podName string) bool {
	if podEnd.Attrs().ParentIndex == 0 {
		return podEnd.Type() == "veth" && podEnd.Attrs().Name == podName
	}
	return podEnd.Attrs().ParentIndex == hostEnd.Attrs().Index
}

// podEnd returns the link that a host link leads to, even if the pod has renamed
// it, or nil if the namespace has none.
func (ns *Namespace) podEnd(hostName, podName string) (netlink.Link, error) {
	hostEnd, err := byName(host(), hostName)
	if hostEnd == nil {
		return nil, err
	}
	links, err := dump(ns.netlink.LinkList)
	if i := slices.IndexFunc(links, func(l netlink.Link) bool { return connected(l, hostEnd, podName) }); i >= 0 {
		return links[i], nil
	}
	return nil, err
}

// LeadsTo reports whether a host link's other end is in the namespace at a path.
func LeadsTo(path, hostName, podName string) (bool, error) {
	ns, err := OpenNamespace(path)
	if err != nil {
		return false, err
	}
	defer ns.Close()
	podEnd, err := ns.podEnd(hostName, podName)
	return podEnd != nil, err
}

// nameOfPodEnd is podName, unless the pod has put that link to use under another name.
func (ns *Namespace) nameOfPodEnd(hostName, podName string) string {
	if hasName, _ := ns.Has(podName); hasName {
		return podName
	}
	podEnd, _ := ns.podEnd(hostName, podName)
	if podEnd == nil || podEnd.Attrs().Flags&net.FlagUp == 0 {
		return podName
	}
	return podEnd.Attrs().Name
}

// CheckHolds fails if a host link's peer is known to be in another namespace than this.
func (ns *Namespace) CheckHolds(hostName string) error {
	hostEnd, _ := byName(host(), hostName)
	id, err := host().GetNetNsIdByFd(int(ns.handle))
	if hostEnd != nil && hostEnd.Type() == "veth" && hostEnd.Attrs().NetNsID >= 0 && err == nil && id != hostEnd.Attrs().NetNsID {
		return fmt.Errorf("%q is not the namespace that host link %s leads to", ns.Path, hostName)
	}
	return nil
}
