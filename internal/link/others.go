package link

// EthernetLinks lists the names of the namespace's Ethernet links. That leaves out loopback, and the
// tunnel devices that the kernel puts into every namespace. Those of them that pose as Ethernet have no MAC.
func (ns *Namespace) EthernetLinks() (names []string) {
	links, _ := dump(ns.netlink.LinkList)
	for _, l := range links {
		if attrs := l.Attrs(); attrs.EncapType == "ether" && len(attrs.HardwareAddr) > 0 {
			names = append(names, attrs.Name)
		}
	}
	return names
}
