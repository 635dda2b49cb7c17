package confdir

import (
	"encoding/json"
	"slices"
)

// Tuned gives a config that has no "mtu" the one that a chained tuning plugin is going to set.
// Otherwise the pod's routes would allow more than its link then carries.
// A call sees only its own entry, so the chain is looked up by the network's name.
func (f File) Tuned() File { return f.tunedBy(installedIn("")) }

func (f File) tunedBy(installed []File) File {
	if f.Err != nil || f.MTU != 0 {
		return f
	}
	at := slices.IndexFunc(installed, func(list File) bool { return list.Err == nil && list.Name == f.Name })
	if at < 0 {
		return f
	}
	var list struct {
		Plugins []struct {
			Type string
			MTU  uint16
		}
	}
	_ = json.Unmarshal(installed[at].Data, &list) // tuning will refuse its own bad value
	config := *f.Config
	for _, plugin := range list.Plugins {
		if plugin.Type == "tuning" && plugin.MTU != 0 {
			config.MTU = int(plugin.MTU)
		}
	}
	f.Config = &config
	return f
}
