package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontrail/cni/pkg/netconf"
)

var errInUse = errors.New("the plugin is in use")

type uninstallCmd struct {
	runFlags
	Force bool      `help:"Go ahead although pods are attached, or another config still calls the plugin."`
	Node  nodeFlags `embed:"" group:"Node"`
}

func (*uninstallCmd) Help() string {
	return "The config goes first. Loopback, the CNI release's other plugins, logs and the state folder stay. " +
		"With --watch it waits for attached pods to leave instead of failing."
}

func (c *uninstallCmd) Run() error { return c.run(c.Node, c.plan) }

func (c *uninstallCmd) plan(n *node) (*plan, error) {
	plugin, err := planRemoval(n.plugin(), true)
	if err != nil {
		return nil, err
	}
	official, err := planRemoval(n.official(), false)
	if err != nil {
		return nil, err
	}
	configs, err := n.configs()
	if err != nil {
		return nil, err
	}

	p := new(plan)
	// Displaced configs return before ours goes, so the node always has one.
	if err := planUndisplace(p, n); err != nil {
		return nil, err
	}
	var objections []string
	for _, config := range configs {
		ourName := config.path == n.conf(confExt) || config.path == n.conf(conflistExt)
		switch {
		case ourName && !config.foreign() && !plugin.served:
			p.remove(config.path, "our config")
		case config.calls(netconf.Type) && plugin.strands(), config.calls(netconf.OfficialType) && official.strands():
			objections = append(objections, config.path+" still calls it; remove that file, or name it with --conf-name")
		case ourName && config.calls(netconf.Type):
			p.warnf("%s stays, because %s will not be our plugin", config.path, n.plugin())
		}
	}
	p.removeTemp(n.conf(confExt))
	p.removeTemp(n.conf(conflistExt))
	if n.masterDir != "" {
		p.remove(n.managerPod(), "our static pod")
		p.remove(n.networkConf(), "its settings")
	}
	p.changes = slices.Concat(p.changes, official.changes, plugin.changes)
	p.removeTemp(n.bin(loopbackName))
	if len(p.changes) == 0 {
		return p, nil
	}

	attached, err := n.attachments(configs)
	if err != nil {
		return nil, err
	}
	objections = append(attached, objections...)
	if len(objections) > 0 && !c.Force {
		return nil, fmt.Errorf("%w: %s (--force goes ahead anyway)", errInUse, strings.Join(objections, "; "))
	}
	p.warnings = append(p.warnings, objections...)
	return p, nil
}

// attachments describes the records in the default state folder and in each
// one that a config names.
func (n *node) attachments(configs []installedConfig) ([]string, error) {
	defaults, err := netconf.Render(commonVersion, netconf.Type, netconf.Type, nil)
	if err != nil {
		return nil, err
	}
	var seen, found []string
	for _, config := range append([]installedConfig{{data: defaults}}, configs...) {
		parsed, err := netconf.ParseFile(config.data)
		if err != nil {
			continue // not a config that the plugin could attach a pod with
		}
		dir, err := n.resolve(filepath.Join(parsed.StateDir, "attachments"))
		if err != nil {
			return nil, err
		}
		if slices.Contains(seen, dir) {
			continue
		}
		seen = append(seen, dir)
		entries, err := readDir(dir)
		if err != nil {
			return nil, fmt.Errorf("cannot tell whether pods are attached: %w", err)
		}
		count := 0
		for _, entry := range entries {
			if !strings.HasPrefix(entry.Name(), ".") {
				count++
			}
		}
		if count > 0 {
			found = append(found, fmt.Sprintf("pods are attached (%d in %s); drain the node first", count, dir))
		}
	}
	return found, nil
}
