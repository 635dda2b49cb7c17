package store

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// A mark is an empty folder, which cannot be corrupt. Its name starts with a boot id.

// mark replaces the folder's earlier marks, and leaves anything else in it alone.
func (s Store) mark(folder, name string) error {
	if _, err := os.Stat(s.path(folder, name)); err == nil {
		return nil
	}
	isMark := regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}(\.\d+)?$`).MatchString
	earlier, err := s.names(folder)
	for _, other := range earlier {
		if other != name && isMark(other) {
			_ = unix.Rmdir(s.path(folder, other))
		}
	}
	return errors.Join(err, os.MkdirAll(s.path(folder, name), 0o755))
}

// Pass is a kind of gc pass. It names the folder of that mark.
type Pass string

// A monitor's pass also stands in for the pending deletes that ADD and DEL would try.
const (
	CallPass    Pass = "swept"
	MonitorPass Pass = "monitored"
	// UnrecordedPass is one that saw a running pod's port that this store knows nothing of.
	UnrecordedPass Pass = "unrecorded"
)

// MarkPass notes that a gc pass has just ended.
func (s Store) MarkPass(pass Pass, boot string) error {
	// Given no time, the kernel lets any writer do this. The monitor may not own the mark.
	return errors.Join(s.mark(string(pass), boot), unix.Utimes(s.path(string(pass), boot), nil))
}

// PassedLately reports whether MarkPass was called in this boot's last minute.
func (s Store) PassedLately(pass Pass, boot string) bool {
	info, err := os.Stat(s.path(string(pass), boot))
	return err == nil && time.Since(info.ModTime()).Abs() < time.Minute
}

// MarkHost notes the network namespace in which this boot's host links are made.
func (s Store) MarkHost(boot string, netns uint64) error {
	return s.mark(host, fmt.Sprint(boot, ".", netns))
}

// Host reports whether MarkHost was called in this boot, and whether for this namespace.
func (s Store) Host(boot string, netns uint64) (marked, here bool) {
	names, _ := s.names(host)
	return slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, boot+".") }),
		slices.Contains(names, fmt.Sprint(boot, ".", netns))
}
