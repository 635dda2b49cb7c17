package confdir

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// IsMeta reports whether a config calls Multus or Genie.
func (f File) IsMeta() bool {
	types, _ := f.Types()
	return strings.HasPrefix(types[0], "multus") || strings.HasPrefix(types[0], "genie")
}

// multusConfig is where Multus names the pods' default network.
type multusConfig struct {
	Delegates      []json.RawMessage
	ClusterNetwork string
	ConfDir        string // where it looks for a network by name
	Plugins        []multusConfig
}

// Delegates lists the configs that a Multus config hands every pod to, as far as they
// are on the node: a cluster network may also be a NetworkAttachmentDefinition.
func (f File) Delegates() (delegates []File) {
	var config multusConfig
	if !f.IsMeta() || json.Unmarshal(f.Data, &config) != nil {
		return nil
	}
	if len(config.Plugins) > 0 {
		config = config.Plugins[0]
	}
	if config.ClusterNetwork != "" {
		return config.clusterNetwork(filepath.Dir(f.Path))
	}
	for i, data := range config.Delegates {
		delegate := parse(fmt.Sprintf("delegate %d of %s", i, f.Path), data)
		delegate.inline = true
		delegates = append(delegates, delegate)
	}
	return delegates
}

// clusterNetwork follows a file's path, a folder's, or a network's name.
func (c multusConfig) clusterNetwork(multusDir string) []File {
	name := c.ClusterNetwork
	dirs := append(onHost(cmp.Or(c.ConfDir, "/etc/cni/multus/net.d")), multusDir)
	if filepath.IsAbs(name) {
		dirs = onHost(name)
		for _, path := range append(dirs, filepath.Join(multusDir, filepath.Base(name))) {
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				return []File{load(path)}
			}
		}
	}
	for _, dir := range dirs {
		files, _ := List(dir)
		for _, file := range files {
			var named struct{ Name string }
			if !file.IsMeta() && (filepath.IsAbs(name) || json.Unmarshal(file.Data, &named) == nil && named.Name == name) {
				return []File{file}
			}
		}
	}
	return nil
}

// onHost lists what a path may stand for. The thick plugin's is one in its own
// container, such as /host/etc/cni/net.d or /hostroot/etc/cni/net.d.
func onHost(path string) []string {
	for _, mount := range []string{"/host/", "/hostroot/"} {
		if rest, ok := strings.CutPrefix(path, mount); ok {
			return []string{path, "/" + rest}
		}
	}
	return []string{path}
}
