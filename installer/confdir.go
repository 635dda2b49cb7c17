package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/containernetworking/cni/libcni"

	"github.com/opencontrail/cni/internal/confdir"
	"github.com/opencontrail/cni/internal/netconf"
)

var configExts = []string{confExt, conflistExt, ".json"}

// installedConfig is a file that a runtime would consider.
type installedConfig struct {
	path    string
	data    []byte
	symlink bool
	kept    bool     // it equals its kept copy, and so is the site's
	plugins []object // the entries that it calls; none if it is damaged
	network *network // nil unless one of its own entries is our plugin's
}

func (c installedConfig) calls(plugin string) bool { return indexOfType(c.plugins, plugin) >= 0 }
func (c installedConfig) foreign() bool            { return len(c.plugins) > 0 && c.network == nil }

// shared reports whether others have entries beside ours.
func (c installedConfig) shared() bool { return c.network != nil && len(c.network.others()) > 0 }

// handWritten reports whether a config of our name cannot be from us. The
// layout of a shared one tells only who edited it last.
func (c installedConfig) handWritten() bool {
	if c.symlink || c.badLine() > 0 {
		return true
	}
	var indented bytes.Buffer
	text := plainText(c.data)
	return c.network != nil && !c.shared() && json.Indent(&indented, text, "", "  ") == nil && !bytes.Equal(indented.Bytes(), text)
}

func (c installedConfig) isSites() bool { return c.kept || c.handWritten() }

// badLine is where a config stops being JSON, as at a comment. It is 0 also for
// one that a crash has only cut short, or filled with zeros.
func (c installedConfig) badLine() int {
	text := bytes.TrimRight(plainText(c.data), "\x00 \n")
	bad, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage)))
	if !ok || int(bad.Offset) >= len(text) && !bytes.HasSuffix(text, []byte("\n}")) {
		return 0
	}
	return 1 + bytes.Count(text[:bad.Offset], []byte("\n"))
}

// warnOfBadLines quotes nothing, since a config may hold a secret.
func (p *plan) warnOfBadLines(configs []installedConfig) {
	for _, config := range configs {
		if line := config.badLine(); line > 0 {
			p.warnf("%s: line %d is not JSON, so no runtime can load the file; look for a comment, an extra comma, or an encoding other than UTF-8", config.path, line)
		}
	}
}

// isIstiosCopy reports whether this is our network, in the file that Istio
// keeps for itself under istioOwnedCNIConfig.
func (c installedConfig) isIstiosCopy() bool {
	return c.network != nil && c.calls("istio-cni") && strings.Contains(filepath.Base(c.path), "istio")
}

// isMeta reports whether a config calls Multus or Genie.
func (c installedConfig) isMeta() bool { return confdir.File{Data: plainText(c.data)}.IsMeta() }

// servesCluster reports whether a config or one of its delegates calls either
// name for a cluster's pods.
func (c installedConfig) servesCluster() bool { return slices.ContainsFunc(c.plugins, isClusterEntry) }

func isContrailEntry(entry object) bool {
	return entry.text("type") == netconf.Type || entry.text("type") == netconf.OfficialType
}

func isClusterEntry(entry object) bool {
	parsed, _ := netconf.ParseLeniently(encode(entry))
	return isContrailEntry(entry) && (parsed == nil || parsed.Network == nil)
}

// configs lists the node's configs in the order in which runtimes try them.
// confdir.List would follow a symlink out of the root.
func (n *node) configs() ([]installedConfig, error) { return n.configsIn(n.confDir) }

func (n *node) configsIn(dir string) ([]installedConfig, error) {
	paths, err := libcni.ConfFiles(dir, configExts)
	var configs []installedConfig
	for _, path := range slices.Sorted(slices.Values(paths)) {
		config := n.readConfig(path)
		config.kept = n.equalsItsCopy(config)
		configs = append(configs, config)
	}
	return configs, err
}

func (n *node) equalsItsCopy(config installedConfig) bool {
	kept := n.readConfig(config.path + displacedExt)
	return config.network != nil && config.symlink == kept.symlink && bytes.Equal(config.data, kept.data)
}

// readConfig cannot fail, since a config that cannot be read still has its rank.
func (n *node) readConfig(path string) installedConfig {
	config := installedConfig{path: path}
	target, err := n.follow(path)
	config.symlink = target != path
	if err == nil {
		config.data, _ = readSource(target)
	}
	var top object
	if text := plainText(config.data); json.Unmarshal(text, &top) == nil {
		config.plugins, config.network = pluginsOf(top), parseNetwork(text)
	}
	return config
}

// pluginsOf also finds the delegates that Multus holds in its own config.
func pluginsOf(config object) (plugins []object) {
	if config.text("type") != "" {
		plugins = append(plugins, config)
	}
	for _, inner := range slices.Concat(valueOf[[]object](config, "plugins"), valueOf[[]object](config, "delegates")) {
		plugins = append(plugins, pluginsOf(inner)...)
	}
	return plugins
}

// split separates the configs that have our name, with either ending, and are
// not another plugin's.
func (n *node) split(configs []installedConfig) (own, others []installedConfig) {
	for _, config := range configs {
		if n.isOurName(config.path) && !config.foreign() {
			own = append(own, config)
		} else {
			others = append(others, config)
		}
	}
	return own, others
}

func (n *node) isOurName(path string) bool {
	return path == n.conf(confExt) || path == n.conf(conflistExt)
}

// keptConfigs lists the site's own configs of our name that we displaced. Each
// has its original path.
func (n *node) keptConfigs() (kept []installedConfig) {
	for _, path := range []string{n.conf(confExt), n.conf(conflistExt)} {
		if config := n.readConfig(path + displacedExt); exists(config.path) && !config.foreign() {
			config.path = path
			kept = append(kept, config)
		}
	}
	return kept
}

func isConfigName(name string) bool { return slices.Contains(configExts, filepath.Ext(name)) }
