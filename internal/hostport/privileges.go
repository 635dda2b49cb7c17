package hostport

import (
	"errors"

	"golang.org/x/sys/unix"
)

// ErrUnprivileged means that this process, such as the DaemonSet's monitor, may not change the node's rules.
var ErrUnprivileged = errors.New("this process may not change the node's NAT rules")

// CheckPrivileged returns ErrUnprivileged or nil.
func CheckPrivileged() error {
	if !hasCapability(unix.CAP_NET_ADMIN) {
		return ErrUnprivileged
	}
	return nil
}

func hasCapability(number uint) bool {
	var sets [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	return err == nil && sets[0].Effective&(1<<number) != 0
}
