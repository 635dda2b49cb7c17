package uninstall

import (
	"path/filepath"
	"slices"

	"github.com/opencontrail/cni/installer/internal/config"
	"github.com/opencontrail/cni/installer/internal/disk"
	"github.com/opencontrail/cni/installer/internal/node"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/port"
)

// pluginDirs lists the plugin's state and port folders: the default ones, and those that a config names. The
// state folders also include those that a host link names, and every folder beside the default one.
func pluginDirs(n *node.Node, configs []config.Installed) (stateDirs, portDirs []string, err error) {
	plugins := []config.Object{config.ChainEntry(netconf.Type)}
	for _, c := range configs {
		plugins = append(plugins, c.Plugins...)
	}
	for _, plugin := range plugins {
		parsed, _ := netconf.ParseLeniently(plugin.Data())
		if parsed != nil && config.IsContrailEntry(plugin) {
			stateDirs = append(stateDirs, parsed.StateDir)
			portDirs = append(portDirs, parsed.Dir)
		}
	}
	beside, err := foldersIn(n, filepath.Dir(stateDirs[0]))
	if err != nil {
		return nil, nil, err
	}
	labelled, err := port.StateDirs()
	if err != nil {
		return nil, nil, err
	}
	if stateDirs, err = reachAll(n, slices.Concat(stateDirs, beside, labelled)); err != nil {
		return nil, nil, err
	}
	portDirs, err = reachAll(n, portDirs)
	return stateDirs, portDirs, err
}

// foldersIn takes and returns paths as the node has them.
func foldersIn(n *node.Node, parent string) (dirs []string, err error) {
	resolved, err := n.Reach(parent)
	if err != nil {
		return nil, err
	}
	entries, err := disk.ReadDir(resolved)
	for _, entry := range entries {
		if entry.IsDir() {
			dirs = append(dirs, filepath.Join(parent, entry.Name()))
		}
	}
	return dirs, err
}

// reachAll names each folder once.
func reachAll(n *node.Node, paths []string) (resolved []string, err error) {
	for _, path := range paths {
		dir, err := n.Reach(path)
		if err != nil {
			return nil, err
		}
		resolved = append(resolved, dir)
	}
	slices.Sort(resolved)
	return slices.Compact(resolved), nil
}
