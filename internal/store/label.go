package store

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// Label is what a host link's alias says: which ADD has the port, and where its record is.
type Label struct {
	VMI      string
	Started  Stamp
	Key      Key    // may be shortened, so compare it with Names
	StateDir string // empty if it did not fit
}

// String leaves out what does not fit an alias.
func (l Label) String() string {
	text := fmt.Sprintf("%s %s %d %d", l.VMI, l.Started.Boot, l.Started.Ticks, l.Started.PID)
	fits := func(more string) bool { return len(text+" "+more) <= link.MaxLabel }
	key := l.Key
	if !fits(key.String()) {
		key = shortened(key)
	}
	for _, more := range []string{key.String(), l.StateDir} {
		if !fits(more) {
			break
		}
		text += " " + more
	}
	return text
}

// shortened has a hash in place of the network's name.
func shortened(key Key) Key {
	sum := sha256.Sum256([]byte(key.Network))
	key.Network = fmt.Sprintf("%x", sum[:6])
	return key
}

// Names reports whether the label is that attachment's.
func (l Label) Names(key Key) bool { return l.Key == key || l.Key == shortened(key) }

// ParseLabel is the reverse of String. Text that is no label gives the zero Label.
func ParseLabel(text string) Label {
	var l Label
	var key string
	fields, _ := fmt.Sscan(text, &l.VMI, &l.Started.Boot, &l.Started.Ticks, &l.Started.PID, &key)
	if fields < 4 || !vrouter.IsUUID(l.VMI) {
		return Label{}
	}
	l.Key, _ = ParseKey(key)
	if _, dir, ok := strings.Cut(text, " /"); ok {
		l.StateDir = "/" + dir
	}
	return l
}
