package runtimeconf

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/opencontrail/cni/internal/nodefs"
)

const (
	crioConfig  = "/etc/crio/crio.conf"
	crioDropIns = "/etc/crio/crio.conf.d"
	crioSocket  = "/run/crio/crio.sock"
)

type crioFile struct {
	Crio struct {
		API struct {
			Listen string `toml:"listen"`
		} `toml:"api"`
		Network struct {
			DefaultNetwork string   `toml:"cni_default_network"`
			NetworkDir     string   `toml:"network_dir"`
			PluginDirs     []string `toml:"plugin_dirs"`
			PluginDir      string   `toml:"plugin_dir"` // the older key, which is searched last
		} `toml:"network"`
	} `toml:"crio"`
}

// readCRIO applies the main file, then the drop-ins, then the flags. Each replaces the keys that it has.
func readCRIO(node nodefs.Root, p process) candidate {
	main, dropIns := p.flagOr(crioConfig, "config", "c"), p.flagOr(crioDropIns, "config-dir", "d")
	file, source, err := readCRIOFiles(node, main, dropIns)
	network := file.Crio.Network
	if dirs := p.flags("cni-plugin-dir"); dirs != nil {
		network.PluginDirs = strings.Split(strings.Join(dirs, ","), ",")
	}
	if p.flags("cni-plugin-dir", "cni-config-dir") != nil {
		source = "its flags"
	}
	c := candidate{socket: cmp.Or(p.flag("listen"), file.Crio.API.Listen, crioSocket)}
	c.Runtime = Runtime{
		Name:         CRIO,
		Config:       source,
		ConfDir:      p.flagOr(network.NetworkDir, "cni-config-dir"),
		BinDirs:      append(network.PluginDirs, network.PluginDir),
		Network:      p.flagOr(network.DefaultNetwork, "cni-default-network"),
		SkipsInvalid: true,
		OwnLoopback:  true,
	}
	if err != nil {
		c.err = fmt.Errorf("read CRI-O's config: %w", err)
	}
	return c
}

// readCRIOFiles also returns the last file that has moved a folder.
func readCRIOFiles(node nodefs.Root, main, dropIns string) (merged crioFile, source string, err error) {
	var paths []string
	if dropIns != "" {
		paths, err = node.FilesBelow(dropIns)
	}
	if main != "" && node.Exists(main) {
		paths = slices.Insert(paths, 0, main)
	}
	source = "its defaults"
	network := &merged.Crio.Network
	network.PluginDirs = []string{UsualBinDir}
	for _, path := range paths {
		confDir, binDirs := network.NetworkDir, slices.Clone(network.PluginDirs)
		if err := readTOML(node, path, &merged); err != nil {
			return merged, path, err
		}
		if confDir != network.NetworkDir || !slices.Equal(binDirs, network.PluginDirs) {
			source = path
		}
	}
	return merged, source, err
}
