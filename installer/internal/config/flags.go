package config

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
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

// Render checks the flags and the settings, and returns the config that they ask for.
func (f *Flags) Render(confName string, settings map[string]string) (*Rendered, error) {
	list := len(f.Chain) > 0 || filepath.Ext(confName) == node.ConflistExt
	version, classic := CommonVersion, false
	given := maps.Clone(settings)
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
