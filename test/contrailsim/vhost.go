package contrailsim

import (
	"errors"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// VHost is the node's own link to the fabric. Here it has an MTU, and carries only what Options.LinkLocal asks for.
const VHost = "vhost0"

// addVHost leaves alone one that is there, since several simulators may share a node.
func addVHost() error {
	attrs := netlink.NewLinkAttrs()
	attrs.Name, attrs.MTU = VHost, 1500
	if err := netlink.LinkAdd(&netlink.Bridge{LinkAttrs: attrs}); !errors.Is(err, unix.EEXIST) {
		return err
	}
	return nil
}
