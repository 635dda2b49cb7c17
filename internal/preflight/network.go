package preflight

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/containernetworking/cni/pkg/version"

	"github.com/opencontrail/cni/internal/confdir"
)

// network is what a runtime makes of any plugin's config.
type network struct {
	cniVersion string
	programs   []string
}

type pluginEntry struct{ Type string }

type configList struct {
	Name, Type, CNIVersion string
	CNIVersions            []string
	Plugins                []pluginEntry
	LoadOnlyInlinedPlugins bool
}

// load reads a config as libcni does. The plugin does without that library, to save memory.
func (n Node) load(file confdir.File) (network, error) {
	if file.Data == nil && file.Err != nil {
		return network{}, file.Err
	}
	var config configList
	if err := json.Unmarshal(file.Data, &config); err != nil {
		return network{}, err
	}
	loaded := network{cniVersion: cmp.Or(config.CNIVersion, "0.1.0")}
	var err error
	switch extension := filepath.Ext(file.Path); {
	case file.Inline && config.Plugins != nil:
	case extension == ".conflist" && !file.Inline:
		config.Plugins, err = n.pluginsOfList(file.Path, config)
		loaded.cniVersion = n.pickVersion(loaded.cniVersion, config.CNIVersions)
	case config.Type != "":
		config.Plugins = []pluginEntry{{config.Type}}
	case config.Plugins != nil && (extension == ".conf" || extension == ".json"):
		err = errors.New(`it has "plugins", so its name has to end in .conflist`)
	}
	if err != nil {
		return network{}, err
	}
	if len(config.Plugins) == 0 || slices.Contains(config.Plugins, pluginEntry{}) {
		return network{}, errors.New(`it names no plugin, or has one with no "type"`)
	}
	for _, plugin := range config.Plugins {
		loaded.programs = append(loaded.programs, plugin.Type)
	}
	return loaded, nil
}

// hasRecentLibcni reports whether the runtime knows the keys that came with CNI 1.1.0.
func (n Node) hasRecentLibcni() bool { return n.Runtime.Newest == "" }

// pluginsOfList adds the entries from the folder that is named after the network.
func (n Node) pluginsOfList(path string, list configList) ([]pluginEntry, error) {
	if list.Name == "" {
		return nil, errors.New(`it has no "name"`)
	}
	if list.LoadOnlyInlinedPlugins || !n.hasRecentLibcni() {
		return list.Plugins, nil
	}
	for _, path := range n.files().Glob(filepath.Join(filepath.Dir(path), list.Name, "*.conf")) {
		var plugin pluginEntry
		data, err := n.files().ReadFile(path)
		if err == nil {
			err = json.Unmarshal(data, &plugin)
		}
		if err != nil {
			return nil, fmt.Errorf("its plugin in %s: %w", path, err)
		}
		list.Plugins = append(list.Plugins, plugin)
	}
	return list.Plugins, nil
}

// pickVersion returns the newest of "cniVersion" and "cniVersions" that libcni knows.
func (n Node) pickVersion(picked string, offered []string) string {
	if !n.hasRecentLibcni() {
		return picked
	}
	for _, other := range offered {
		if !isNewer(other, version.Current()) && (isNewer(other, picked) || isNewer(picked, version.Current())) {
			picked = other
		}
	}
	return picked
}

// isNewer is false for a malformed version, which no program lists as supported.
func isNewer(a, b string) bool {
	newer, _ := version.GreaterThan(a, b)
	return newer
}
