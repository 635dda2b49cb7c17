package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/opencontrail/cni/installer/internal/disk"
	"github.com/opencontrail/cni/installer/internal/node"
	"github.com/opencontrail/cni/installer/internal/plan"
	"github.com/opencontrail/cni/internal/confdir"
	"github.com/opencontrail/cni/internal/netconf"
)

// Installed is a file that a runtime would consider.
type Installed struct {
	Name    string
	Path    string // as this process reaches it
	Data    []byte
	Symlink bool
	Plugins []Object // the entries that it calls; none if it is damaged
	Network *Network // nil unless one of its own entries is our plugin's
	// Listed means that the manifest has its settings as those that we wrote.
	Listed bool
}

// In lists a folder's configs in the order in which runtimes try them.
func In(folder *plan.Folder) (configs []Installed) {
	for _, name := range folder.Names() {
		if info, err := os.Lstat(folder.Join(name)); err == nil && !info.IsDir() && confdir.IsConfigName(name) {
			configs = append(configs, Read(folder, name))
		}
	}
	return configs
}

// Read cannot fail. A config that cannot be read is returned empty, since a runtime would still try it in its
// turn.
func Read(folder *plan.Folder, name string) Installed {
	c := Installed{Name: name, Path: folder.Join(name)}
	file, target := folder.Peek(name)
	c.Symlink = file != nil && file.Link != ""
	if target != nil {
		c.Data = target.Data
	}
	text := disk.PlainText(c.Data)
	var top Object
	if json.Unmarshal(text, &top) == nil {
		c.Plugins, c.Network = pluginsOf(top), parseNetwork(text)
	}
	listed := folder.Listed.Networks[node.Stem(name)]
	if listed == nil || c.Network == nil {
		return c
	}
	c.Listed = !c.Symlink && !slices.Contains(listed.Sites, file.Checksum()) && slices.Contains(listed.Settings, c.Network.Checksum())
	for _, entry := range c.Network.After() {
		if slices.ContainsFunc(listed.Chain, func(ours json.RawMessage) bool { return equalJSON(ours, entry.Data()) }) {
			c.Network.Chain = append(c.Network.Chain, entry)
		}
	}
	return c
}

// pluginsOf also finds the delegates that Multus holds in its own config.
func pluginsOf(config Object) (plugins []Object) {
	if config.Type() != "" {
		plugins = append(plugins, config)
	}
	for _, inner := range slices.Concat(valueOf[[]Object](config, "plugins"), valueOf[[]Object](config, "delegates")) {
		plugins = append(plugins, pluginsOf(inner)...)
	}
	return plugins
}

// Names lists the two names that a network's config can have.
func Names(stem string) []string { return []string{stem + node.ConfExt, stem + node.ConflistExt} }

// Split separates a network's own configs from the others. Its own have one of its two names, and are not
// another plugin's.
func Split(configs []Installed, stem string) (own, others []Installed) {
	for _, c := range configs {
		if slices.Contains(Names(stem), c.Name) && !c.IsAnotherPlugins() {
			own = append(own, c)
		} else {
			others = append(others, c)
		}
	}
	return own, others
}

// Kept lists the site's configs that a network's own has displaced. Each has its original name.
func Kept(folder *plan.Folder, stem string) (kept []Installed) {
	for _, name := range Names(stem) {
		if folder.Kept(name) == "" {
			continue
		}
		if c := Read(folder, folder.Kept(name)); !c.IsAnotherPlugins() {
			c.Name = name
			kept = append(kept, c)
		}
	}
	return kept
}

// Calls reports whether the config, or a delegate inside it, has an entry of that type.
func (c Installed) Calls(plugin string) bool { return HasType(c.Plugins, plugin) }

// IsAnotherPlugins reports whether the config is sound, and has no entry of our type.
func (c Installed) IsAnotherPlugins() bool { return len(c.Plugins) > 0 && c.Network == nil }

// IsSites reports whether the config is the site's: we did not write it, and it is not merely empty or cut
// short.
func (c Installed) IsSites() bool {
	return !c.Listed && (c.Symlink || len(c.Plugins) > 0 || c.badLine() > 0)
}

// IsShared reports whether others have entries beside ours.
func (c Installed) IsShared() bool { return c.Network != nil && len(c.Network.Others()) > 0 }

// IsIstiosCopy reports whether this is our network, in the file that Istio
// keeps for itself under istioOwnedCNIConfig.
func (c Installed) IsIstiosCopy() bool {
	return c.Network != nil && c.Calls("istio-cni") && strings.Contains(c.Name, "istio")
}

// IsMeta reports whether a config calls Multus or Genie.
func (c Installed) IsMeta() bool { return confdir.File{Data: disk.PlainText(c.Data)}.IsMeta() }

// ServesCluster reports whether a config or one of its delegates calls either name for a cluster's pods.
func (c Installed) ServesCluster() bool { return slices.ContainsFunc(c.Plugins, isClusterEntry) }

// IsContrailEntry reports whether an entry calls either of the plugin's names.
func IsContrailEntry(entry Object) bool {
	return entry.Type() == netconf.Type || entry.Type() == netconf.OfficialType
}

func isClusterEntry(entry Object) bool {
	parsed, _ := netconf.ParseLeniently(entry.Data())
	return IsContrailEntry(entry) && (parsed == nil || parsed.Network == nil)
}

// badLine is where a config stops being JSON, as at a comment. It is 0 also for
// one that a crash has only cut short, or filled with zeros.
func (c Installed) badLine() int {
	text := bytes.TrimRight(disk.PlainText(c.Data), "\x00 \n")
	bad, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage)))
	if !ok || int(bad.Offset) >= len(text) && !bytes.HasSuffix(text, []byte("\n}")) {
		return 0
	}
	return 1 + bytes.Count(text[:bad.Offset], []byte("\n"))
}

// WarnOfBadLines warns of each config that is not JSON. It quotes nothing, since a config may hold a secret.
func WarnOfBadLines(p *plan.Plan, configs []Installed) {
	for _, c := range configs {
		if line := c.badLine(); line > 0 {
			p.Warnf("%s: line %d is not JSON, so no runtime can load the file; look for a comment, an extra comma, or an encoding other than UTF-8", c.Path, line)
		}
	}
}
