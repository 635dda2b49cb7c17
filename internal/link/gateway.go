package link

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/internal/poll"
)

// ErrCannotAsk is AwaitGateway's only error, and says nothing of the gateway.
var ErrCannotAsk = errors.New("could not ask for gateway")

// AwaitGateway asks for a gateway's MAC through the link, and reports whether it
// has answered before ctx ended.
//
// The pod's kernel does the asking, by ARP or neighbour discovery. That fills the
// cache that the pod's first packet needs, and takes no packet socket, whose
// closing blocks for tens of milliseconds, at the process's exit too.
func (l PodLink) AwaitGateway(ctx context.Context, gateway netip.Addr) (bool, error) {
	ns := l.ns
	entry := &netlink.Neigh{LinkIndex: l.link.Attrs().Index, Family: unix.AF_INET, IP: gateway.AsSlice(), Flags: netlink.NTF_USE}
	if gateway.Is6() {
		entry.Family = unix.AF_INET6
	}
	var asked time.Time
	start := time.Now()
	for range poll.Attempts(ctx, poll.Soon) {
		// Each request is a broadcast, so a long wait asks less often.
		if asked.IsZero() || time.Since(asked) > max(askEvery, time.Since(start)/10) && !ns.resolved(entry) {
			asked = time.Now()
			if err := errors.Join(ns.forget(entry), ns.netlink.NeighSet(entry)); err != nil {
				return false, fmt.Errorf("%w %s: %w", ErrCannotAsk, gateway, err)
			}
		}
		if ns.resolved(entry) { // an answer from the kernel is there at once
			return true, nil
		}
	}
	_ = ns.forget(entry)
	return false, nil
}

// askEvery leaves vRouter time to answer. A late answer counts for the next request.
const askEvery = 5 * time.Millisecond

func (ns *Namespace) resolved(entry *netlink.Neigh) bool {
	all, _ := dump(func() ([]netlink.Neigh, error) { return ns.netlink.NeighList(entry.LinkIndex, entry.Family) })
	return slices.ContainsFunc(all, func(n netlink.Neigh) bool { return n.IP.Equal(entry.IP) && len(n.HardwareAddr) > 0 })
}

// forget ends an unanswered request. While one is open, the kernel sends the
// next only after a second, and holds the pod's packets back until then.
func (ns *Namespace) forget(entry *netlink.Neigh) error {
	if err := ns.netlink.NeighDel(entry); !errors.Is(err, unix.ENOENT) {
		return err
	}
	return nil
}
