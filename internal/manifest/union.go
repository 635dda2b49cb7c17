package manifest

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
)

// Union returns a new manifest that lists whatever one of these does. The union of the
// manifests before and after an installer's run is true at every moment of that run.
func Union(manifests ...*Manifest) *Manifest {
	union := New()
	for _, m := range manifests {
		for path, folder := range m.Folders {
			if !folder.IsEmpty() {
				union.Folder(path).add(folder)
			}
		}
	}
	return union
}

func (f *Folder) add(other *Folder) {
	for name, sums := range other.Placed {
		f.Placed[name] = sortedSet(f.Placed[name], sums)
	}
	maps.Copy(f.Kept, other.Kept)
	for name, network := range other.Networks {
		f.Network(name).add(network)
	}
	f.Podman = f.Podman || other.Podman
}

func (n *Network) add(other *Network) {
	n.BinDirs = sortedSet(n.BinDirs, other.BinDirs)
	n.Settings = sortedSet(n.Settings, other.Settings)
	n.Sites = sortedSet(n.Sites, other.Sites)
	n.Held = sortedSet(n.Held, other.Held)
	for _, entry := range other.Chain {
		var compact bytes.Buffer
		_ = json.Compact(&compact, entry) // it comes from a decoder or an encoder
		isListed := func(listed json.RawMessage) bool { return bytes.Equal(listed, compact.Bytes()) }
		if !slices.ContainsFunc(n.Chain, isListed) {
			n.Chain = append(n.Chain, compact.Bytes())
		}
	}
	n.DaemonSet = n.DaemonSet || other.DaemonSet
}

func sortedSet(a, b []string) []string {
	all := slices.Concat(a, b)
	slices.Sort(all)
	return slices.Compact(all)
}
