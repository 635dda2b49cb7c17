package attach

import (
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/store"
	"github.com/opencontrail/cni/pkg/netconf"
)

// ConfigOfRecord returns the config that leads to the record of an attachment whose
// own config is bare. A runtime repeats ADD's config in CHECK and DEL, but the node's
// settings, which a bare one inherits, may have changed or gone since.
func ConfigOfRecord(key store.Key, netns string, inherited, defaults *netconf.Config) *netconf.Config {
	// The first release gave such a config the defaults, and wrote no site.
	if record, err := store.Store(defaults.StateDir).Read(key); err == nil && record.Site == nil {
		return defaults
	}
	if store.Store(inherited.StateDir).Has(key) {
		return inherited
	}
	dirs := []string{defaults.StateDir}
	if present, _ := link.InNamespace(netns, key.IfName); present { // a repeated DEL is spared the look at every link
		named, _ := port.StateDirs()
		dirs = append(dirs, named...)
	}
	for _, dir := range dirs {
		if store.Store(dir).Has(key) {
			config := *inherited
			config.StateDir = dir
			return &config
		}
	}
	return inherited
}
