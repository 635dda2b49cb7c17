// Package manifest is the installer's one account of what it has placed on a node,
// and of what it has displaced there. A file that it does not list is the site's:
// the operator or another program has put it there.
package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
)

// The manifest's place depends on no setting, so it outlasts a change of any folder.
const (
	Dir  = "/var/lib/opencontrail-cni"
	Name = "manifest.json"
)

const format = 1

// Manifest has each folder under its path on the node.
type Manifest struct {
	Format  int                `json:"format"`
	Folders map[string]*Folder `json:"folders"`
}

// Folder has its files by name.
type Folder struct {
	// Placed has the checksum of each file that we wrote, other than a config.
	// While one is being replaced, it has that of the old content too.
	Placed map[string][]string `json:"placed,omitempty"`
	// Kept has, for each file of the site's that we displaced, the name of its copy.
	Kept map[string]string `json:"kept,omitempty"`
	// Networks are by the name of their config, without .conf or .conflist.
	Networks map[string]*Network `json:"networks,omitempty"`
	// Podman means that the plugin is here as podman's driver.
	Podman bool `json:"podman,omitempty"`
}

// Network is one install. Others write to its config too, so only parts of that are ours.
type Network struct {
	// BinDirs are all the folders that it has had its programs in.
	BinDirs []string `json:"binDirs"`
	// Settings has the checksum of what we wrote in our plugin's entry.
	// It is empty where the site's config serves.
	Settings []string `json:"settings,omitempty"`
	// Chain has the entries that we wrote for --chain.
	Chain []json.RawMessage `json:"chain,omitempty"`
	// Sites has the checksum of a config of the site's, and only during a run that takes it away
	// or puts it back. Settings alone could not tell that file from ours, if it has the same settings.
	Sites []string `json:"sites,omitempty"`
	// Held names the earlier configs that stay beside the present one, because Multus names them.
	Held []string `json:"held,omitempty"`
	// DaemonSet means that a DaemonSet's pod installed it.
	DaemonSet bool `json:"daemonSet,omitempty"`
}

// New returns the manifest of a node that has nothing of ours.
func New() *Manifest { return &Manifest{Format: format, Folders: map[string]*Folder{}} }

// Parse refuses what it does not understand, since a guess could cost the site a file.
func Parse(data []byte) (*Manifest, error) {
	var stored Manifest
	if err := json.Unmarshal(data, &stored); err != nil {
		return nil, err
	}
	if stored.Format != format {
		return nil, fmt.Errorf("it has format %d, and this release knows only %d", stored.Format, format)
	}
	for path, folder := range stored.Folders {
		if err := folder.check(); err != nil {
			return nil, fmt.Errorf("the folder %q: %w", path, err)
		}
	}
	return Union(&stored), nil
}

func (f *Folder) check() error {
	if f == nil {
		return errors.New("its entry is null")
	}
	names := slices.Collect(maps.Keys(f.Placed))
	for name, kept := range f.Kept {
		names = append(names, name, kept)
	}
	for name, network := range f.Networks {
		if network == nil {
			return fmt.Errorf("the entry of %q is null", name)
		}
		names = append(names, name)
	}
	for _, name := range names {
		if name != filepath.Base(name) || name == "." || name == ".." {
			return fmt.Errorf("%q is not a file's name", name)
		}
	}
	return nil
}

// Folder returns the entry for a path, which it adds if there is none.
func (m *Manifest) Folder(path string) *Folder {
	if m.Folders[path] == nil {
		m.Folders[path] = &Folder{Placed: map[string][]string{}, Kept: map[string]string{}, Networks: map[string]*Network{}}
	}
	return m.Folders[path]
}

// Network returns the entry for a config's name, which it adds if there is none.
func (f *Folder) Network(name string) *Network {
	if f.Networks[name] == nil {
		f.Networks[name] = new(Network)
	}
	return f.Networks[name]
}

// IsEmpty reports whether the installer has nothing in the folder.
func (f *Folder) IsEmpty() bool { return len(f.Placed)+len(f.Kept)+len(f.Networks) == 0 }

// Data returns nil for a manifest that lists nothing, which is not stored.
func (m *Manifest) Data() []byte {
	listed := Union(m)
	if len(listed.Folders) == 0 {
		return nil
	}
	data, _ := json.MarshalIndent(listed, "", "  ") // the raw entries come from a decoder or an encoder
	return append(data, '\n')
}
