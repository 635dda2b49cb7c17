package store

import (
	"strings"

	"github.com/opencontrail/cni/internal/netconf"
)

// MaxKey is the longest Key.String that still fits a temporary file's name.
const MaxKey = 250

// Key identifies an attachment, as the CNI spec does.
type Key struct {
	Network     string `json:"network"`
	ContainerID string `json:"containerID"`
	IfName      string `json:"ifname"`
}

// String is the name of the key's record. No part can hold a colon or a slash.
func (k Key) String() string { return k.Network + ":" + k.ContainerID + ":" + k.IfName }

// ParseKey is the reverse of String.
func ParseKey(name string) (Key, bool) {
	parts := strings.Split(name, ":")
	if len(parts) != 3 || !netconf.IsIdentifier(parts[0]) || !netconf.IsIdentifier(parts[1]) || parts[2] == "" {
		return Key{}, false
	}
	return Key{parts[0], parts[1], parts[2]}, true
}
