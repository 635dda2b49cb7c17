package main

import (
	"path/filepath"
	"slices"

	"github.com/opencontrail/cni/pkg/configapi"
)

// planTokenRemoval removes the Keystone tokens that the plugin has cached. A network
// that stays logs in again. They go first, while a config still names their folder.
func planTokenRemoval(p *plan, n *node, configs []installedConfig) error {
	stateDirs, _, err := n.pluginDirs(configs)
	if err != nil {
		return err
	}
	var tokens plan
	for _, dir := range stateDirs {
		entries, err := readDir(dir)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if configapi.IsTokenFile(entry.Name()) {
				tokens.remove(filepath.Join(dir, entry.Name()), "a cached Keystone token")
			}
		}
	}
	p.changes = slices.Concat(tokens.changes, p.changes)
	return nil
}
