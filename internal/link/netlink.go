package link

import (
	"errors"
	"fmt"
	"sync"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// host is one socket for all requests to the host's namespace.
var host = sync.OnceValue(func() *netlink.Handle {
	handle, err := netlink.NewHandle(unix.NETLINK_ROUTE)
	if err != nil {
		return &netlink.Handle{} // it tries again with each request, and so reports the error
	}
	return handle
})

// byName returns nil if there is no such link. It never dumps the links, since
// on a busy node a dump is slow and can be interrupted.
func byName(handle *netlink.Handle, name string) (netlink.Link, error) {
	found, err := handle.LinkByName(name)
	if _, missing := errors.AsType[netlink.LinkNotFoundError](err); missing {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("look up link %s: %w", name, err)
	}
	return found, nil
}

// dump repeats a listing that a concurrent change interrupted. If the changes
// never stop it settles for the last listing, which may lack entries.
func dump[T any](list func() ([]T, error)) (items []T, err error) {
	for range 10 {
		if items, err = list(); !errors.Is(err, netlink.ErrDumpInterrupted) {
			return items, err
		}
	}
	return items, nil
}
