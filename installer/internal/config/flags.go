package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"
	cniversion "github.com/containernetworking/cni/pkg/version"

	"github.com/opencontrail/cni/installer/internal/node"
	"github.com/opencontrail/cni/internal/netconf"
)

const (
	// CommonVersion works with every dockershim, containerd and meta-plugin.
	CommonVersion = "0.3.1"
	// classicVersion is the cniVersion of the Salt formula's config.
	classicVersion = "0.2.0"
)

// classicKeys are spelled out in the classic config, at their defaults.
var classicKeys = []string{"apiserver.port", "apiserver.default-domain", "vrouter.ip", "vrouter.port", "dir", "log.dir"}

// chainCapabilities has what the CNI project's chained plugins need from the runtime.
var chainCapabilities = map[string]string{"portmap": netconf.PortMappings, "bandwidth": "bandwidth"}

// Flags say what goes into the config.
type Flags struct {
	Name       string       `default:"opencontrail" placeholder:"NAME" help:"The network's name (default: ${default})."`
	CNIVersion string       `name:"cni-version" placeholder:"VERSION" help:"The config's cniVersion (default: 0.3.1, but 0.2.0 for a .conf with --apiserver and no --network)."`
	Chain      []string     `placeholder:"PLUGIN" help:"Plugins to run after ours, such as bandwidth,tuning. Writes a conflist in place of the .conf."`
	Keys       kong.Plugins `embed:""`
}

// Rendered is the config that the flags ask for, on a node that has none.
type Rendered struct {
	Data    []byte
	Version string
	// Settings are all that Data holds, and Given those that the user chose.
	Settings, Given map[string]string

	classic bool
}

// Network takes the config apart.
func (r *Rendered) Network() *Network {
	network := parseNetwork(r.Data)
	network.Chain = network.After()
	return network
}

// Render checks the flags and the settings.
func (f *Flags) Render(confName string, settings map[string]string) (*Rendered, error) {
	list := len(f.Chain) > 0 || filepath.Ext(confName) == node.ConflistExt
	version, classic, given := CommonVersion, false, maps.Clone(settings)
	if address := settings[APIServerKey]; address != "" {
		if host, port, ok := splitSingle(address); ok {
			settings[APIServerKey], settings["apiserver.port"] = host, port
		}
		if !list && settings["network"] == "" {
			version, classic = classicVersion, true
			addClassicDefaults(settings)
		}
	}
	if f.CNIVersion != "" {
		version = f.CNIVersion
	}
	if known := cniversion.All.SupportedVersions(); !slices.Contains(known, version) {
		return nil, fmt.Errorf("--cni-version: %q is not one of %s", version, strings.Join(known, ", "))
	}

	data, err := netconf.Render(version, f.Name, netconf.Type, settings)
	if bad, ok := errors.AsType[*netconf.KeyError](err); ok {
		return nil, fmt.Errorf("--%s: %s", FlagName(bad.Key), bad.Problem)
	}
	if err == nil && list {
		data, err = f.conflist(version, data)
	}
	return &Rendered{Data: data, Version: version, Settings: settings, Given: given, classic: classic}, err
}

// ClassicWarnings name what --apiserver has brought with it, in a config that
// ends up with the given cniVersion.
func (f *Flags) ClassicWarnings(config *Rendered, version string) (warnings []string) {
	const lead = "as on clusters built with the Salt formula, --apiserver also sets "
	if config.classic && f.CNIVersion == "" && version == classicVersion {
		warnings = append(warnings, lead+"cniVersion "+classicVersion+"; --cni-version "+CommonVersion+" overrides that")
	}
	if config.classic && f.Given()["log.level"] == "" {
		warnings = append(warnings, lead+"debug logging; --log-level info overrides that")
	}
	return warnings
}

func allowsLists(version string) bool {
	allows, _ := cniversion.GreaterThanOrEqualTo(version, "0.3.0")
	return allows
}

// splitSingle splits one HOST:PORT into the two keys that the classic config
// has. Anything else is left for netconf to accept or refuse.
func splitSingle(address string) (host, port string, ok bool) {
	host, port, _ = net.SplitHostPort(address)
	number, err := strconv.ParseUint(port, 10, 16)
	return host, port, err == nil && number > 0 && host != "" && !strings.Contains(host, ",")
}

func addClassicDefaults(settings map[string]string) {
	for _, key := range netconf.Keys() {
		if _, given := settings[key.Name]; !given && slices.Contains(classicKeys, key.Name) {
			settings[key.Name] = key.Default
		}
	}
	if settings["log.level"] == "" {
		settings["log.level"] = "10"
	}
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
