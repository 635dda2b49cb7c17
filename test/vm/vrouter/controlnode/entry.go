package controlnode

import (
	"fmt"
	"strings"
)

// family is an address family and a subsequent one, as in the name of a node of routes.
type family string

const (
	ipv4  family = "1/1"
	ipv6  family = "2/1"
	evpn  family = "25/242"
	flood family = "1/241" // the tree along which broadcasts reach the other node
)

// entry is a route of any family, as an agent publishes it and as it is sent one.
// It follows Contrail's xmpp_unicast.xsd, xmpp_enet.xsd and xmpp_multicast.xsd.
type entry struct {
	NLRI       nlri      `xml:"nlri"`
	NextHops   []nextHop `xml:"next-hops>next-hop"`
	FloodTo    []nextHop `xml:"olist>next-hop"`
	Network    string    `xml:"virtual-network,omitempty"`
	Sequence   int       `xml:"sequence-number"`
	Groups     []int     `xml:"security-group-list>security-group"`
	Preference int       `xml:"local-preference"`
}

type nlri struct {
	AF          int    `xml:"af"`
	SAFI        int    `xml:"safi"`
	EthernetTag int    `xml:"ethernet-tag,omitempty"`
	MAC         string `xml:"mac,omitempty"`
	Address     string `xml:"address,omitempty"`
	Group       string `xml:"group,omitempty"`
	Source      string `xml:"source,omitempty"`
	SourceLabel string `xml:"source-label,omitempty"`
}

type nextHop struct {
	AF      int    `xml:"af"`
	Address string `xml:"address"`
	// Label is a number. When an agent joins a flood tree, it is the range to choose from.
	Label          string   `xml:"label"`
	Encapsulations []string `xml:"tunnel-encapsulation-list>tunnel-encapsulation"`
	Network        string   `xml:"virtual-network,omitempty"`
	Tags           []uint64 `xml:"tag-list>tag"`
	WideTags       bool     `xml:"is-new-tags-list,omitempty"`
}

func (n nlri) family() family { return family(fmt.Sprintf("%d/%d", n.AF, n.SAFI)) }

// id is what the agent parses when the route is retracted.
func (n nlri) id() string {
	switch {
	case n.family() == flood:
		return "0:0:" + n.Group + "," + n.Source
	case n.family() != evpn:
		return n.Address
	case n.EthernetTag == 0:
		return n.MAC + "," + n.Address
	default:
		return fmt.Sprintf("%d-%s,%s", n.EthernetTag, n.MAC, n.Address)
	}
}

// reflected leaves out EVPN's broadcast route, which is for switches that cannot join a flood tree.
func (n nlri) reflected() bool {
	switch n.family() {
	case ipv4, ipv6, flood:
		return true
	case evpn:
		return !strings.EqualFold(n.MAC, "ff:ff:ff:ff:ff:ff")
	default:
		return false
	}
}
