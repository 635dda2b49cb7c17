package confdir

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/runtimeconf"
)

// PodmanNetwork is our part of a network as podman stores it, and as netavark hands it to a plugin.
type PodmanNetwork struct {
	Name    string          `json:"name"`
	Driver  string          `json:"driver"`
	Options json.RawMessage `json:"options"`
}

// Config reads the options as the keys of a config's "contrail" object, with netconf.ParseLeniently.
func (p PodmanNetwork) Config() (*netconf.Config, error) {
	data, err := json.Marshal(struct {
		Name     string          `json:"name"`
		Type     string          `json:"type"`
		Contrail json.RawMessage `json:"contrail"`
	}{p.Name, netconf.Type, p.Options})
	if err != nil {
		return nil, err
	}
	config, err := netconf.ParseLeniently(data)
	if err == nil && config.Network == nil {
		err = &netconf.KeyError{Key: "network", Problem: "it is not set; give the virtual network as -o network=DOMAIN:PROJECT:NAME"}
	}
	return config, err
}

// ParsePodman reports false for anything but a podman network with our driver.
func ParsePodman(data []byte) (network PodmanNetwork, ours bool) {
	err := json.Unmarshal(data, &network)
	return network, err == nil && network.Driver == netconf.Type
}

func (p PodmanNetwork) file(path string, data []byte) File {
	config, err := p.Config()
	if err != nil {
		config, err = nil, fmt.Errorf("%s: %w", path, err)
	}
	return File{Path: path, Data: data, Config: config, Err: err, Podman: true}
}

// podmanNetworks loads the networks that have our driver. They may be broken.
func podmanNetworks() []File {
	podman, _ := runtimeconf.FindPodman("/") // podman itself refuses to run with a broken config
	files, _ := List("/", podman.NetworkDir)
	return slices.DeleteFunc(files, func(f File) bool { return !f.Podman })
}
