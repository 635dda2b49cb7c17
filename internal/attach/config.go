package attach

import (
	"slices"

	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/store"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// Configs are the two readings of the config that came with a CHECK or a DEL.
type Configs struct {
	Inherited  *netconf.Config // with the node's settings
	Own        *netconf.Config // as it stands, which is how an earlier release took it
	OwnAllowed bool            // it changes none of the node's settings
}

// OfRecord returns the config that leads to an attachment's record. A runtime repeats
// ADD's config in CHECK and DEL, but the node's settings may have changed since.
func (c Configs) OfRecord(key store.Key, netns string) *netconf.Config {
	config := *c.Inherited
	config.StateDir = stateDirOf(key, netns, c.Inherited, c.Own)
	record, err := store.Store(config.StateDir).Read(key)
	if err == nil && record.Site == nil && config.StateDir == c.Own.StateDir && c.OwnAllowed {
		// The first release wrote no site, so the config has to say where the ports are.
		config = *c.Own
		config.LogFile = c.Inherited.LogFile
	}
	return &config
}

// stateDirOf finds the state folder that has an attachment's record. A record alone
// proves nothing, since a pod can plant one in a volume and its definition name that
// folder. So a folder other than the node's needs a link or a port file to vouch for it.
func stateDirOf(key store.Key, netns string, inherited, own *netconf.Config) string {
	has := func(dir string) bool { return store.Store(dir).Has(key) }
	switch {
	case has(inherited.StateDir):
		return inherited.StateDir
	case has(netconf.Defaults().StateDir):
		return netconf.Defaults().StateDir
	case has(own.StateDir) && hasPortFile(vrouter.PortDir(inherited.Dir), key):
		return own.StateDir
	}
	// A repeated DEL is spared the look at every link.
	if present, _ := link.InNamespace(netns, key.IfName); present || has(own.StateDir) {
		named, _ := port.StateDirs()
		if i := slices.IndexFunc(named, has); i >= 0 {
			return named[i]
		}
	}
	return inherited.StateDir
}

func hasPortFile(files vrouter.PortDir, key store.Key) bool {
	ids, _ := files.List()
	return slices.ContainsFunc(ids, func(id string) bool {
		file, _ := files.Read(id)
		return file.Owner == key.String()
	})
}
