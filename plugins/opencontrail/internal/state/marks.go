package state

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

// A mark is the only entry of its folder: an empty folder, which cannot be corrupt.

func (s Store) marked(folder, name string) bool {
	_, err := os.Stat(s.path(folder, name))
	return err == nil
}

func (s Store) mark(folder, name string) error {
	if s.marked(folder, name) {
		return nil
	}
	earlier, err := s.names(folder, All)
	for _, other := range earlier {
		if other != name {
			err = errors.Join(err, os.RemoveAll(s.path(folder, other)))
		}
	}
	return errors.Join(err, os.MkdirAll(s.path(folder, name), 0o755))
}

// Swept reports whether MarkSwept was called during this boot.
func (s Store) Swept(boot string) bool { return s.marked(swept, boot) }

// MarkSwept notes that nothing is left of earlier boots.
func (s Store) MarkSwept(boot string) error { return s.mark(swept, boot) }

// MarkHost notes the network namespace in which this boot's host links are made.
func (s Store) MarkHost(boot string, netns uint64) error {
	return s.mark(host, fmt.Sprint(boot, ".", netns))
}

// HostIsElsewhere reports whether MarkHost named another namespace during this boot.
func (s Store) HostIsElsewhere(boot string, netns uint64) bool {
	names, _ := s.names(host, All)
	return slices.ContainsFunc(names, func(name string) bool {
		return strings.HasPrefix(name, boot+".") && name != fmt.Sprint(boot, ".", netns)
	})
}
