package link

import (
	"fmt"
	"strings"

	"github.com/vishvananda/netlink"
)

// ourAlias starts the alias of each host link that we make. The label follows.
const ourAlias = "opencontrail-cni"

// MaxLabel is what the kernel's limit on an alias leaves for a label.
const MaxLabel = 255 - len(ourAlias+" ")

// HostEnd is a link on the host. The zero value stands for no link.
type HostEnd struct {
	Name    string
	Label   string // empty if its alias is not ours
	Traffic Traffic
}

func hostEndOf(link netlink.Link) HostEnd {
	label, ours := strings.CutPrefix(link.Attrs().Alias, ourAlias+" ")
	if !ours {
		label = ""
	}
	return HostEnd{Name: link.Attrs().Name, Label: label, Traffic: trafficOf(link)}
}

// Named returns the host's link of that name, if there is one.
func Named(name string) (HostEnd, error) {
	found, err := byName(host(), name)
	if found == nil {
		return HostEnd{}, err
	}
	return hostEndOf(found), nil
}

// Labelled lists the host's links that have a label. That takes longer with each pod.
func Labelled() ([]HostEnd, error) {
	links, err := dump(host().LinkList)
	if err != nil {
		return nil, fmt.Errorf("list the host's links: %w", err)
	}
	var ends []HostEnd
	for _, link := range links {
		if end := hostEndOf(link); end.Label != "" {
			ends = append(ends, end)
		}
	}
	return ends, nil
}

// SetLabel labels the host's link of that name, if there is one.
func SetLabel(name, label string) error {
	found, err := byName(host(), name)
	if found == nil {
		return err
	}
	if err := setLabel(found, label); err != nil {
		return fmt.Errorf("label link %s: %w", name, err)
	}
	return nil
}

// setLabel is a request of its own, since the kernel ignores an alias in the one that creates a link.
func setLabel(link netlink.Link, label string) error {
	return host().LinkSetAlias(link, ourAlias+" "+label)
}
