package config

import (
	"encoding/json"
	"fmt"
	"slices"

	cniversion "github.com/containernetworking/cni/pkg/version"

	"github.com/opencontrail/cni/internal/netconf"
)

// chainCapabilities has what the CNI project's chained plugins need from the runtime.
var chainCapabilities = map[string]string{"portmap": netconf.PortMappings, "bandwidth": "bandwidth"}

func allowsLists(version string) bool {
	allows, _ := cniversion.GreaterThanOrEqualTo(version, "0.3.0")
	return allows
}

type listEntry struct {
	Type         string          `json:"type"`
	Capabilities map[string]bool `json:"capabilities,omitempty"`
	Contrail     json.RawMessage `json:"contrail,omitempty"`
	Log          json.RawMessage `json:"log,omitempty"`
}

// ChainEntry is what --chain writes for a plugin.
func ChainEntry(name string) (entry Object) {
	_ = json.Unmarshal(encode(chainEntry(name)), &entry) // it has just been encoded
	return entry
}

func chainEntry(name string) listEntry {
	entry := listEntry{Type: name}
	if capability := chainCapabilities[name]; capability != "" {
		entry.Capabilities = map[string]bool{capability: true}
	}
	return entry
}

// conflist puts a .conf at the head of the chain. It has no cniVersions, since
// a runtime would then choose a version that the node's other plugins may lack.
func (f *Flags) conflist(version string, conf []byte) ([]byte, error) {
	if !allowsLists(version) {
		return nil, fmt.Errorf("--cni-version: a conflist needs 0.3.0 or later, not %s", version)
	}
	entries := make([]listEntry, 1)
	if err := json.Unmarshal(conf, &entries[0]); err != nil {
		return nil, err
	}
	for _, name := range f.Chain {
		if !netconf.IsIdentifier(name) {
			return nil, fmt.Errorf("--chain: %q is not a plugin's name", name)
		}
		if name == netconf.OfficialType || slices.ContainsFunc(entries, func(e listEntry) bool { return e.Type == name }) {
			return nil, fmt.Errorf("--chain: %s would run twice", name)
		}
		entries = append(entries, chainEntry(name))
	}
	data, err := json.MarshalIndent(struct {
		CNIVersion string      `json:"cniVersion"`
		Name       string      `json:"name"`
		Plugins    []listEntry `json:"plugins"`
	}{version, f.Name, entries}, "", "  ")
	return append(data, '\n'), err
}
