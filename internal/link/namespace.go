// Package link makes, inspects and removes a pod's links. It speaks netlink,
// and knows nothing of Contrail's APIs.
package link

import (
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"slices"
	"sync"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/internal/fault"
)

// hostNamespace is opened before any thread leaves it, since /proc/self shows
// whichever namespace the first thread is in. Linux 3.10 has no /proc/thread-self.
var hostNamespace = sync.OnceValues(func() (netns.NsHandle, error) {
	handle, err := netns.GetFromPath("/proc/self/ns/net")
	if err != nil {
		return handle, fmt.Errorf("open the host's network namespace: %w", err)
	}
	return handle, nil
})

// HostID identifies the host's network namespace, until the next boot.
func HostID() (uint64, error) {
	home, err := hostNamespace()
	if err != nil {
		return 0, err
	}
	var stat unix.Stat_t
	err = unix.Fstat(int(home), &stat)
	return stat.Ino, err
}

// ErrNoNamespace means that a path does not lead to a namespace, or no longer does.
var ErrNoNamespace = errors.New("not a network namespace")

// Namespace is a pod's network namespace.
type Namespace struct {
	Path string
	// Skipped says which settings could not be made, of those that a pod can do without.
	Skipped error
	// YieldsDefault makes a default route that is added rank below one that another network adds later.
	YieldsDefault bool

	handle  netns.NsHandle
	netlink *netlink.Handle
}

// OpenNamespace opens a pod's namespace. It refuses the host's own.
func OpenNamespace(path string) (*Namespace, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%q is %w: it does not exist", path, ErrNoNamespace)
	} else if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	ns := &Namespace{Path: path, handle: netns.NsHandle(fd)}
	err = ns.inside(func() (err error) {
		ns.netlink, err = netlink.NewHandle(unix.NETLINK_ROUTE)
		return err
	})
	if err != nil {
		_ = ns.handle.Close()
		return nil, err
	}
	return ns, nil
}

// inside runs work on a thread that is in the namespace.
func (ns *Namespace) inside(work func() error) error {
	home, err := hostNamespace()
	if err != nil {
		return err
	}
	if home.Equal(ns.handle) {
		return fmt.Errorf("%q is the host's own network namespace", ns.Path)
	}
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		err := netns.Set(ns.handle)
		switch {
		case errors.Is(err, unix.EINVAL):
			err = fmt.Errorf("%q is %w", ns.Path, ErrNoNamespace)
		case err != nil:
			err = fmt.Errorf("enter %q: %w", ns.Path, err)
		default:
			err = work()
		}
		if netns.Set(home) == nil { // otherwise the runtime discards the thread
			runtime.UnlockOSThread()
		}
		done <- err
	}()
	return <-done
}

// skip notes the failure, if any, of a setting that a pod can do without.
func (ns *Namespace) skip(setting error) { ns.Skipped = fault.Join(ns.Skipped, setting) }

// Close releases the namespace.
func (ns *Namespace) Close() {
	ns.netlink.Close()
	_ = ns.handle.Close()
}

// Has reports whether the namespace has a link of that name.
func (ns *Namespace) Has(name string) (bool, error) {
	found, err := byName(ns.netlink, name)
	return found != nil, err
}

// HasVeth reports whether the namespace has a veth of any name.
func (ns *Namespace) HasVeth() bool {
	links, _ := dump(ns.netlink.LinkList)
	return slices.ContainsFunc(links, func(l netlink.Link) bool { return l.Type() == "veth" })
}

// MayBeAttached reports whether the namespace at a path has an attachment's first link,
// which has the given name, or a veth that could be one of its others.
func MayBeAttached(path, name string) bool {
	ns, err := OpenNamespace(path)
	if err != nil {
		return false
	}
	defer ns.Close()
	hasFirst, _ := ns.Has(name)
	return hasFirst || ns.HasVeth()
}
