package confdir

import (
	"encoding/json"
	"slices"

	"github.com/opencontrail/cni/internal/netconf"
)

// ChainedPortmap is the settings of a portmap entry that the runtime runs after ours.
type ChainedPortmap struct {
	Backend string `json:"backend"`
	MasqAll bool   `json:"masqAll"`
	SNAT    *bool  `json:"snat"`
	RuleSettings
}

// RuleSettings are those of portmap's that shape its rules, and that the site alone chooses.
type RuleSettings struct {
	ConditionsV4         []string `json:"conditionsV4,omitempty"`
	ConditionsV6         []string `json:"conditionsV6,omitempty"`
	MarkMasqBit          *int     `json:"markMasqBit,omitempty"`
	ExternalSetMarkChain string   `json:"externalSetMarkChain,omitempty"`
}

// MasqueradesAll reports whether the entry asks for what host ports need on Contrail.
func (c *ChainedPortmap) MasqueradesAll() bool { return c.MasqAll && (c.SNAT == nil || *c.SNAT) }

// PortMappings says which of a config's entries the runtime gives a pod's host ports to:
// whether to ours, and to which portmap after it, if any.
func (f File) PortMappings() (toUs bool, chained *ChainedPortmap) {
	var list struct{ Plugins []json.RawMessage }
	if json.Unmarshal(f.Data, &list) != nil || list.Plugins == nil {
		list.Plugins = []json.RawMessage{f.Data}
	}
	afterOurs := false
	for _, data := range list.Plugins {
		var entry struct {
			Type         string
			Capabilities map[string]bool
			ChainedPortmap
		}
		_ = json.Unmarshal(data, &entry) // another plugin may have a key of portmap's, with another type
		declares := entry.Capabilities[netconf.PortMappings]
		switch {
		case entry.Type == netconf.Type || entry.Type == netconf.OfficialType:
			toUs, afterOurs = declares, true
		case entry.Type == "portmap" && declares && afterOurs:
			return toUs, &entry.ChainedPortmap
		}
	}
	return toUs, nil
}

// Installed returns the config of that name which root installed, and which pods get, or nil.
func Installed(name string) *File {
	for _, dir := range installedDirs("") {
		files := oursIn(dir)
		if i := slices.IndexFunc(files, func(f File) bool { return f.Err == nil && f.Name == name }); i >= 0 {
			return &files[i]
		}
	}
	return nil
}

// PortmapAfter returns the portmap that follows our entry in the installed config of that name, or nil.
func PortmapAfter(name string) (chained *ChainedPortmap) {
	if config := Installed(name); config != nil {
		_, chained = config.PortMappings()
	}
	return chained
}
