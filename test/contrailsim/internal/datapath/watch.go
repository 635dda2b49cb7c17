package datapath

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// subscribe opens a socket for link events. The netlink package's own
// subscription ends at the first overflow, which any burst of pods causes.
func subscribe() (*os.File, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_ROUTE)
	if err != nil {
		return nil, fmt.Errorf("watch links: %w", err)
	}
	if err := unix.Bind(fd, &unix.SockaddrNetlink{Family: unix.AF_NETLINK, Groups: unix.RTMGRP_LINK}); err != nil {
		unix.Close(fd)
		return nil, fmt.Errorf("watch links: %w", err)
	}
	return os.NewFile(uintptr(fd), "link events"), nil
}

// watch notices wanted links as they appear.
func (d *Datapath) watch() {
	buf := make([]byte, 1<<16)
	overflowed := false
	for {
		n, err := d.events.Read(buf)
		switch {
		case errors.Is(err, os.ErrClosed):
			return
		case errors.Is(err, unix.ENOBUFS):
			overflowed = true
		case err != nil:
			d.fail(err)
			return
		default:
			d.notice(buf[:n])
		}
		// The kernel reports no further loss until the queue has been emptied.
		if overflowed && !d.eventsWaiting() {
			overflowed = false
			d.mu.Lock()
			d.markAll()
			d.mu.Unlock()
		}
	}
}

func (d *Datapath) eventsWaiting() (waiting bool) {
	if raw, err := d.events.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			_, _, err := unix.Recvfrom(int(fd), make([]byte, 1), unix.MSG_PEEK)
			waiting = err == nil
		})
	}
	return waiting
}

func (d *Datapath) notice(packet []byte) {
	messages, _ := syscall.ParseNetlinkMessage(packet)
	for _, message := range messages {
		if message.Header.Type != unix.RTM_NEWLINK {
			continue
		}
		link, err := netlink.LinkDeserialize(nil, message.Data)
		if err != nil || link.Attrs().MasterIndex != 0 {
			continue
		}
		d.mu.Lock()
		if _, ok := d.wanted[link.Attrs().Name]; ok {
			d.mark(link.Attrs().Name)
		}
		d.mu.Unlock()
	}
}
