package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontrail/cni/pkg/netconf"
)

const displacedExt = ".displaced"

// installedConfig is a file that a runtime would consider.
type installedConfig struct {
	path  string
	data  []byte
	types []string // the plugins that it calls; none if it is damaged
}

func (c installedConfig) calls(plugin string) bool { return slices.Contains(c.types, plugin) }
func (c installedConfig) foreign() bool            { return len(c.types) > 0 && !c.calls(netconf.Type) }

func isConfigName(name string) bool {
	return slices.Contains([]string{confExt, conflistExt, ".json"}, filepath.Ext(name))
}

// configs lists the node's configs in the order in which runtimes try them.
func (n *node) configs() ([]installedConfig, error) {
	entries, err := readDir(n.confDir)
	if err != nil {
		return nil, err
	}
	var configs []installedConfig
	for _, entry := range entries {
		if entry.IsDir() || !isConfigName(entry.Name()) {
			continue
		}
		config := installedConfig{path: filepath.Join(n.confDir, entry.Name())}
		// A config that cannot be read still has its rank.
		if target, err := n.follow(config.path); err == nil {
			config.data, _ = readSource(target)
			config.types = pluginTypes(config.data)
		}
		configs = append(configs, config)
	}
	return configs, nil
}

func pluginTypes(data []byte) []string {
	type plugin struct{ Type string }
	var config struct {
		plugin
		Plugins []plugin
	}
	if json.Unmarshal(data, &config) != nil {
		return nil
	}
	var types []string
	for _, entry := range append(config.Plugins, config.plugin) {
		if entry.Type != "" {
			types = append(types, entry.Type)
		}
	}
	return types
}

// planConfig writes ours before it moves any other, so the node always has one.
func (s *setup) planConfig(p *plan, n *node, want *renderedConfig) error {
	configs, err := n.configs()
	if err != nil {
		return err
	}
	path, twin := n.conf(confExt), n.conf(conflistExt)
	if want.list {
		path, twin = twin, path
	}
	if err := p.ensure(path, &file{data: want.data, mode: textMode}); err != nil {
		return err
	}
	p.removeTemp(twin)

	var outranking []string
	for _, config := range configs {
		switch {
		case config.path == path && config.foreign():
			return fmt.Errorf("%s belongs to the plugin %q; choose another --conf-name", path, config.types[0])
		case config.path == twin && !config.foreign():
			p.remove(twin, "superseded by "+filepath.Base(path))
		case config.path < path && s.Displace:
			p.rename(config.path, config.path+displacedExt)
		case config.path < path:
			outranking = append(outranking, config.path)
		}
	}
	if len(outranking) > 0 {
		p.warnf("the runtime will use %s, not %s; outranking ours: %s; see --conf-name and --displace",
			filepath.Base(outranking[0]), filepath.Base(path), strings.Join(outranking, ", "))
	}
	for _, name := range s.Network.Chain {
		planned := slices.ContainsFunc(p.changes, func(c change) bool { return c.path == n.bin(name) })
		if !planned && !exists(n.bin(name)) {
			p.warnf("the config chains %s, and no pod can start without it, but %s is missing", name, n.bin(name))
		}
	}
	return nil
}

func planUndisplace(p *plan, n *node) error {
	entries, err := readDir(n.confDir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := filepath.Join(n.confDir, entry.Name())
		switch original, displaced := strings.CutSuffix(path, displacedExt); {
		case !displaced || !isConfigName(original):
		case exists(original):
			p.warnf("%s stays, because there is a newer %s", path, filepath.Base(original))
		default:
			p.rename(path, original)
		}
	}
	return nil
}
