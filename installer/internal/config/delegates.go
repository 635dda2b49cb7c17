package config

import (
	"slices"

	"github.com/opencontrail/cni/internal/netconf"
)

// HasOutdatedCopyOf reports whether a Multus config holds a copy of ours, which it
// makes when it starts, with other settings than ours has now.
func (c Installed) HasOutdatedCopyOf(ours *Network) bool {
	return slices.ContainsFunc(valueOf[[]Object](c.Plugins[0], "delegates"), ours.differsFromCopy)
}

func (w *Network) differsFromCopy(delegate Object) bool {
	entries := pluginsOf(delegate)
	at := slices.IndexFunc(entries, IsContrailEntry)
	if at < 0 || entries[at]["contrail"] == nil { // one without it takes the node's settings
		return false
	}
	sameName := delegate.Text("name") == w.head.Text("name")
	if !sameName && (!isClusterEntry(entries[at]) || !isClusterEntry(w.entry())) {
		return false // another network
	}
	// Multus asks the runtime for host ports only if its copy does.
	sameSettings := settingsOf(entries[at]).Equal(settingsOf(w.entry())) && takesHostPorts(entries[at]) == takesHostPorts(w.entry())
	return !sameName || !sameSettings || !slices.EqualFunc(entries[at+1:], w.After(), sameType)
}

func takesHostPorts(entry Object) bool {
	return string(valueOf[Object](entry, "capabilities")[netconf.PortMappings]) == "true"
}
