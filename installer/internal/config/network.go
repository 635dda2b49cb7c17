// Package config renders our CNI config, reads those on a node, and merges the two.
package config

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/opencontrail/cni/internal/manifest"
	"github.com/opencontrail/cni/internal/netconf"
)

var ourKeys = []string{"contrail", "log"}

// Network is a config that calls our plugin, taken apart. We own that entry and
// those of --chain. Others, such as a service mesh, add theirs.
type Network struct {
	IsList  bool
	Entries []Object
	// Chain has the entries that we wrote after our own.
	Chain []Object

	head Object // cniVersion, name, and a list's other keys
	ours int
}

// parseNetwork returns nil unless data calls our plugin. It goes by content,
// because Istio writes its list into the .conf before it renames that.
func parseNetwork(data []byte) *Network {
	var top Object
	if json.Unmarshal(data, &top) != nil || top == nil {
		return nil
	}
	w := &Network{IsList: top["plugins"] != nil, head: top}
	if w.IsList {
		w.Entries = valueOf[[]Object](top, "plugins")
		delete(top, "plugins")
	} else {
		w.head, w.Entries = Object{}, []Object{top}
		w.head.take(top, "cniVersion", "name")
		top.take(nil, "cniVersion", "name")
	}
	w.ours = indexOfType(w.Entries, netconf.Type)
	if w.ours < 0 {
		return nil
	}
	return w
}

func (w *Network) entry() Object { return w.Entries[w.ours] }

// After lists the entries that follow our own.
func (w *Network) After() []Object { return w.Entries[w.ours+1:] }

// IsStandalone reports whether our entry has the key "network".
func (w *Network) IsStandalone() bool { return !isClusterEntry(w.entry()) }

// IsFirst reports whether our plugin is the one that makes the pod's interface.
func (w *Network) IsFirst() bool { return w.ours == 0 }

// Version is the config's cniVersion.
func (w *Network) Version() string { return w.head.Text("cniVersion") }

// Names lists the names under which this network's pods may have been added.
func (w *Network) Names() []string { return []string{w.head.Text("name"), w.entry().Text("name")} }

// converted reports whether somebody made this list out of our .conf, which
// leaves the .conf's name in our entry.
func (w *Network) converted() bool { return w.IsList && w.entry()["name"] != nil }

// settingsOf returns the members of our plugin's entry that install decides.
func settingsOf(entry Object) Object {
	settings := Object{}
	settings.take(entry, ourKeys...)
	return settings
}

// Checksum is that of the settings. It stays the same when a mesh rewrites the file.
func (w *Network) Checksum() string {
	return fmt.Sprintf("%x", sha256.Sum256(canonical(settingsOf(w.entry()).Data())))
}

// ListIn notes in the manifest that we wrote this config's settings and chain.
func (w *Network) ListIn(listed *manifest.Network) {
	listed.Settings = append(listed.Settings, w.Checksum())
	for _, entry := range w.Chain {
		listed.Chain = append(listed.Chain, entry.Data())
	}
}

func (w *Network) isChained(entry Object) bool { return slices.ContainsFunc(w.Chain, entry.Equal) }

// Others lists the entries that we did not write.
func (w *Network) Others() []Object {
	return slices.Concat(w.Entries[:w.ours], slices.DeleteFunc(slices.Clone(w.After()), w.isChained))
}

// HasOthersKeys reports whether somebody has added a key to the file, or to our entry.
func (w *Network) HasOthersKeys() bool {
	written := append([]string{"cniVersion", "name", "type", "capabilities"}, ourKeys...)
	for _, object := range []Object{w.head, w.entry()} {
		for key := range object {
			if !slices.Contains(written, key) {
				return true
			}
		}
	}
	return false
}

// Equal ignores the layout.
func (w *Network) Equal(other *Network) bool {
	return w.IsList == other.IsList && w.head.Equal(other.head) && slices.EqualFunc(w.Entries, other.Entries, Object.Equal)
}

// Data is the config as a file.
func (w *Network) Data() []byte {
	top := maps.Clone(w.head)
	if w.IsList {
		top["plugins"] = encode(w.Entries)
	} else {
		maps.Copy(top, w.entry())
	}
	return encode(top)
}

// OthersAlone is the list without our entries.
func (w *Network) OthersAlone() []byte {
	rest := Network{IsList: true, head: w.head, Entries: w.Others()}
	return rest.Data()
}
