package confine

import (
	"fmt"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

var networkIsOwn bool

// HasOwnNetwork reports whether Run or Restart started this very process, and
// kept the machine's network from it.
func HasOwnNetwork() bool { return networkIsOwn }

// setUpNetwork makes a fresh network namespace usable.
func setUpNetwork() error {
	// Unlike the other sysctls, these belong to the namespace of whoever opens them.
	const sysctls = "/proc/sys/net"
	if err := unix.Mount(sysctls, sysctls, "", unix.MS_BIND, ""); err != nil {
		return fmt.Errorf("mount %s: %w", sysctls, err)
	}
	writable := &unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY}
	if err := unix.MountSetattr(unix.AT_FDCWD, sysctls, 0, writable); err != nil {
		return fmt.Errorf("make %s writable: %w%s", sysctls, err, needs)
	}
	lo, err := netlink.LinkByName("lo")
	if err != nil {
		return err
	}
	networkIsOwn = true
	return netlink.LinkSetUp(lo)
}
