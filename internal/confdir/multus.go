package confdir

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontrail/cni/internal/nodefs"
	"github.com/opencontrail/cni/internal/runtimeconf"
)

// IsMeta reports whether a config calls Multus or Genie.
func (f File) IsMeta() bool {
	types, _ := f.Types()
	return strings.HasPrefix(types[0], "multus") || strings.HasPrefix(types[0], "genie")
}

// Multus is what a meta-plugin's config says of the networks that every pod gets.
type Multus struct {
	Type, CNIVersion       string
	Delegates              []json.RawMessage
	ClusterNetwork         string   // takes the place of Delegates
	DefaultNetworks        []string // follow ClusterNetwork, outside the system's namespaces
	ReadinessIndicatorFile string
	ConfDir                string // where it looks for a network by name
	BinDir                 string // searched before the runtime's folders
	Kubeconfig             string // of the thin plugin
	DaemonSocketDir        string // of the thick one

	Path string `json:"-"` // of its own config
	root nodefs.Root
}

// Multus reports false for a config that calls no meta-plugin.
func (f File) Multus() (Multus, bool) {
	var config struct {
		Multus
		Plugins []json.RawMessage
	}
	if !f.IsMeta() || json.Unmarshal(f.Data, &config) != nil {
		return Multus{}, false
	}
	m := config.Multus
	if len(config.Plugins) > 0 && json.Unmarshal(config.Plugins[0], &m) != nil {
		return Multus{}, false
	}
	m.ConfDir = cmp.Or(m.ConfDir, "/etc/cni/multus/net.d")
	m.BinDir = cmp.Or(m.BinDir, runtimeconf.UsualBinDir)
	m.DaemonSocketDir = cmp.Or(m.DaemonSocketDir, "/run/multus")
	m.Path, m.root = f.Path, f.root
	return m, true
}

// IsThick reports whether a daemon does the work, from inside a container.
func (m Multus) IsThick() bool { return m.Type == "multus-shim" }

// Delegates lists the configs that a Multus config hands every pod to, as far as they
// are on the node: a cluster network may also be a NetworkAttachmentDefinition.
func (f File) Delegates() (delegates []File) {
	m, ok := f.Multus()
	if !ok {
		return nil
	}
	if m.ClusterNetwork != "" {
		if file, found := m.Network(m.ClusterNetwork); found {
			return []File{file}
		}
		return nil
	}
	for i, data := range m.Delegates {
		delegate := parse(fmt.Sprintf("delegate %d of %s", i, f.Path), data)
		delegate.Inline = true
		delegates = append(delegates, delegate)
	}
	return delegates
}

// Network follows a file's path, a folder's, or a network's name.
func (m Multus) Network(name string) (File, bool) {
	isPath := filepath.IsAbs(name)
	dirs := m.OnNode(m.ConfDir)
	if isPath {
		dirs = m.OnNode(name)
	}
	for _, path := range dirs {
		if info, err := m.root.Stat(path); err == nil && info.Mode().IsRegular() {
			return Load(m.root, path), true
		}
		files, _ := List(m.root, path)
		for _, file := range files {
			if !file.IsMeta() && (isPath || file.NetworkName() == name) {
				return file, true
			}
		}
	}
	return File{}, false
}

// OnNode lists what a path in the config may stand for. The thick plugin's is one in its own
// container, such as /host/etc/cni/net.d, where that may be whichever folder holds Multus's config.
func (m Multus) OnNode(path string) []string {
	paths := []string{filepath.Clean(path)}
	if !m.IsThick() {
		return paths
	}
	for _, mount := range []string{"/host/", "/hostroot/"} {
		if rest, ok := strings.CutPrefix(path, mount); ok {
			paths = append(paths, filepath.Join("/", rest))
		}
	}
	if IsConfigName(path) {
		paths = append(paths, filepath.Join(filepath.Dir(m.Path), filepath.Base(path)))
	}
	return slices.Compact(paths)
}
