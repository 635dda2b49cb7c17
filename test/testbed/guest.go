//go:build vrouter

package testbed

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/vishvananda/netlink"
)

// guestMark is on the kernel's command line in the guest that test/vm/guest boots.
const guestMark = "testbed.guest=1"

// InGuest makes the whole machine the node, for the real vRouter, which serves
// only the initial network namespace. The simulator is the config API and the
// manager; its agent is stopped. It refuses any machine but a throwaway guest.
func InGuest(opts Options) (*Node, error) {
	cmdline, err := os.ReadFile("/proc/cmdline")
	if err != nil {
		return nil, err
	}
	if !slices.Contains(strings.Fields(string(cmdline)), guestMark) {
		return nil, errors.New(`these tests take over the machine, so they run only in the guest that "make test-vrouter" boots`)
	}
	lo, errLink := netlink.LinkByName("lo")
	addr, errAddr := netlink.ParseAddr(APIAddress + "/32")
	if err := errors.Join(errLink, errAddr); err != nil {
		return nil, err
	}
	if err := errors.Join(netlink.LinkSetUp(lo), netlink.AddrAdd(lo, addr), os.MkdirAll(ConfDir, 0o755)); err != nil {
		return nil, err
	}
	opts.Sim.NoDatapath = true
	node, err := newNode(opts)
	if err != nil {
		return nil, err
	}
	node.Sim.Agent.Stop()
	return node, nil
}
