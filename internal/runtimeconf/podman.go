package runtimeconf

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"

	"github.com/opencontrail/cni/internal/nodefs"
)

// Podman is where a root's podman keeps what concerns us.
type Podman struct {
	NetworkDir string
	PluginDirs []string // in the order in which it looks for a driver
}

type podmanFile struct {
	Network struct {
		ConfigDir string `toml:"network_config_dir"`
		// Folders, and among them perhaps {append = true}.
		PluginDirs []any `toml:"netavark_plugin_dirs"`
	} `toml:"network"`
}

// FindPodman reads containers.conf and its drop-ins. With an error, it returns what the earlier files say.
func FindPodman(root string) (Podman, error) {
	node := nodefs.Root(root)
	p := Podman{
		NetworkDir: "/etc/containers/networks",
		PluginDirs: []string{"/usr/local/libexec/netavark", "/usr/libexec/netavark", "/usr/local/lib/netavark", "/usr/lib/netavark"},
	}
	paths := []string{"/usr/share/containers/containers.conf", "/etc/containers/containers.conf"}
	appending := false // holds for the later files too, until one turns it off
	for _, path := range append(paths, node.Glob("/etc/containers/containers.conf.d/*.conf")...) {
		var file podmanFile
		if err := readTOML(node, path, &file); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return p, fmt.Errorf("read podman's config: %w", err)
		}
		p.NetworkDir = cmp.Or(file.Network.ConfigDir, p.NetworkDir)
		if file.Network.PluginDirs == nil {
			continue
		}
		var dirs []string
		for _, item := range file.Network.PluginDirs {
			switch item := item.(type) {
			case string:
				dirs = append(dirs, item)
			case map[string]any:
				appending = item["append"] == true
			}
		}
		if !appending {
			p.PluginDirs = nil
		}
		p.PluginDirs = append(p.PluginDirs, dirs...)
	}
	return p, nil
}
