//go:build vrouter

package testbed

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/vishvananda/netlink"
)

// One of these is on the kernel's command line in each guest that test/vm/guest boots.
const (
	firstGuestMark  = "testbed.guest=1"
	secondGuestMark = "testbed.guest=2"
)

func bootedWith(mark string) bool {
	cmdline, err := os.ReadFile("/proc/cmdline")
	return err == nil && slices.Contains(strings.Fields(string(cmdline)), mark)
}

// InSecondGuest reports whether this machine is the second of two guests.
func InSecondGuest() bool { return bootedWith(secondGuestMark) }

// InGuest makes the whole machine the node, for the real vRouter, which serves
// only the initial network namespace. It refuses any machine but a throwaway guest.
//
// In the first guest, the simulator is the config API and the manager; its agent is
// stopped. The second has to use the first one's, so its own simulator serves nothing.
func InGuest(opts Options) (*Node, error) {
	second := InSecondGuest()
	if !second && !bootedWith(firstGuestMark) {
		return nil, errors.New(`these tests take over the machine, so they run only in the guests that "make test-vrouter" boots`)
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
	if second {
		node.Sim.API.Stop()
		return node, netlink.AddrDel(lo, addr)
	}
	return node, nil
}
