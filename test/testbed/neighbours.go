package testbed

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// solicitOnce makes the sandbox's links give up on a neighbour after one ARP
// request or solicitation. The kernel would otherwise hold a packet back and
// ask again a second later, and the loss would show only as a slow reply.
func (s *Sandbox) solicitOnce() error {
	return s.Do(func() error {
		settings, err := filepath.Glob("/proc/sys/net/ipv[46]/neigh/*/mcast_solicit")
		if len(settings) == 0 {
			return errors.Join(errors.New("/proc/sys/net shows no neighbour settings"), err)
		}
		for _, setting := range settings {
			if err := os.WriteFile(setting, []byte("1"), 0); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		return nil
	})
}

// forgetUnresolved ends the sandbox's unanswered requests for a neighbour's
// MAC. While one is open, the next packet waits for it and is dropped with it.
func (s *Sandbox) forgetUnresolved() error {
	for _, family := range []int{netlink.FAMILY_V4, netlink.FAMILY_V6} {
		neighbours, err := s.Netlink.NeighList(0, family)
		// The table is shared by all namespaces, so any of them can interrupt a listing.
		for errors.Is(err, netlink.ErrDumpInterrupted) {
			neighbours, err = s.Netlink.NeighList(0, family)
		}
		if err != nil {
			return err
		}
		for _, neighbour := range neighbours {
			if neighbour.State != netlink.NUD_INCOMPLETE {
				continue
			}
			if err := s.Netlink.NeighDel(&neighbour); err != nil && !errors.Is(err, unix.ENOENT) {
				return err
			}
		}
	}
	return nil
}
