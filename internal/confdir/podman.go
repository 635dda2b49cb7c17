package confdir

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/opencontrail/cni/internal/netconf"
)

// PodmanNetwork is our part of a network as podman stores it, and as netavark hands it to a plugin.
type PodmanNetwork struct {
	Name    string          `json:"name"`
	Driver  string          `json:"driver"`
	Options json.RawMessage `json:"options"`
}

// Config reads the options as the keys of a config's "contrail" object, with netconf.ParseLeniently.
func (p PodmanNetwork) Config() (*netconf.Config, error) {
	data, err := json.Marshal(struct {
		Name     string          `json:"name"`
		Type     string          `json:"type"`
		Contrail json.RawMessage `json:"contrail"`
	}{p.Name, netconf.Type, p.Options})
	if err != nil {
		return nil, err
	}
	config, err := netconf.ParseLeniently(data)
	if err == nil && config.Network == nil {
		err = &netconf.KeyError{Key: "network", Problem: "it is not set; give the virtual network as -o network=DOMAIN:PROJECT:NAME"}
	}
	return config, err
}

// ParsePodman reports false for anything but a podman network with our driver.
func ParsePodman(data []byte) (network PodmanNetwork, ours bool) {
	err := json.Unmarshal(data, &network)
	return network, err == nil && network.Driver == netconf.Type
}

func (p PodmanNetwork) file(path string, data []byte) File {
	config, err := p.Config()
	if err != nil {
		config, err = nil, fmt.Errorf("%s: %w", path, err)
	}
	return File{Path: path, Data: data, Config: config, Err: err, Podman: true}
}

// Podman is where a root's podman keeps what concerns us.
type Podman struct {
	NetworkDir string
	PluginDirs []string // in the order in which it looks for a driver
}

// FindPodman reads containers.conf on the node whose root folder is given. The
// paths that it returns are the node's own.
func FindPodman(root string) Podman {
	p := Podman{"/etc/containers/networks", []string{
		"/usr/local/libexec/netavark", "/usr/libexec/netavark", "/usr/local/lib/netavark", "/usr/lib/netavark",
	}}
	dropIns, _ := filepath.Glob(filepath.Join(root, "/etc/containers/containers.conf.d/*.conf"))
	for _, path := range append([]string{
		filepath.Join(root, "/usr/share/containers/containers.conf"), filepath.Join(root, "/etc/containers/containers.conf"),
	}, dropIns...) {
		data, _ := os.ReadFile(path)
		if dir := setting(data, "network_config_dir"); dir != "" {
			p.NetworkDir = dir
		}
		list := regexp.MustCompile(`(?m)^\s*netavark_plugin_dirs\s*=\s*\[([^]]*)]`).FindSubmatch(data)
		if list == nil {
			continue
		}
		if !regexp.MustCompile(`append\s*=\s*true`).Match(list[1]) {
			p.PluginDirs = nil
		}
		for _, item := range regexp.MustCompile(`#.*|["'](/[^"']*)["']`).FindAllSubmatch(list[1], -1) {
			if item[1] != nil {
				p.PluginDirs = append(p.PluginDirs, string(item[1]))
			}
		}
	}
	return p
}

// podmanNetworks loads the networks in a folder that have our driver. They may be broken.
func podmanNetworks(dir string) []File {
	files, _ := List(dir)
	return slices.DeleteFunc(files, func(f File) bool { return !f.Podman })
}
