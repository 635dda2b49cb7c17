package main

import (
	"errors"
	"path/filepath"
	"slices"

	"github.com/opencontrail/cni/internal/configapi"
)

// planTokenRemoval removes the Keystone tokens that the plugin has cached. A network
// that stays logs in again. They go first, while a config still names their folder.
func planTokenRemoval(p *plan, n *node, configs []installedConfig) {
	stateDirs, _, failures := n.pluginDirs(configs)
	var tokens plan
	for _, dir := range stateDirs {
		entries, err := readDir(dir)
		failures = errors.Join(failures, err)
		for _, entry := range entries {
			if configapi.IsTokenFile(entry.Name()) {
				tokens.remove(filepath.Join(dir, entry.Name()), "a cached Keystone token")
			}
		}
	}
	p.changes = slices.Concat(tokens.changes, p.changes)
	if failures != nil { // only --force comes this far with a state folder that cannot be read
		p.warnf("a cached Keystone token may be left: %v", failures)
	}
}
