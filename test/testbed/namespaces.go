package testbed

import (
	"errors"
	"fmt"
	"os"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/test/confine"
)

// APIAddress is on the node's loopback link, so that a config which names it
// as the config API works unchanged.
const APIAddress = "192.0.2.10"

// nodeAccess adds what a node needs of the machine to what the caller asks for.
func nodeAccess(opts Options, access confine.Access) (confine.Access, error) {
	checkout, err := Checkout()
	access.Read = append(access.Read, checkout, opts.Prebuilt)
	if opts.Disk != "" {
		access.Write = append(access.Write, opts.Disk)
	}
	return access, err
}

// enter turns the namespaces that package confine has made into an empty node.
func enter() error {
	// A stray environment variable must not make us take the machine for a node.
	if !confine.HasOwnNetwork() {
		return errors.New("a TESTBED_ variable is set, but the test bed did not start this process")
	}
	lo, err := netlink.LinkByName("lo")
	if err != nil {
		return err
	}
	addr, err := netlink.ParseAddr(APIAddress + "/32")
	if err != nil {
		return err
	}
	return errors.Join(netlink.AddrAdd(lo, addr), os.MkdirAll(ConfDir, 0o755))
}

func bind(source, target string) error {
	if err := unix.Mount(source, target, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
		return fmt.Errorf("mount %s on %s: %w", source, target, err)
	}
	return nil
}
