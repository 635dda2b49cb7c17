package main

import (
	"fmt"
	"net"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/store"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// hostLinkName matches what link.HostName returns. The first release's links
// have no alias to know them by.
var hostLinkName = regexp.MustCompile(`^tap[0-9a-f]{12}$`)

// census finds what still needs the plugin. A NetworkAttachmentDefinition can
// name folders that no file on the node does, so records are not enough.
type census struct {
	concerned func(network string) bool // the network is "" where it is unknown
	keys      map[store.Key]bool        // these two keep a pod from being counted twice
	links     map[string]bool
	found     []string
}

// uses describes the pods and pending deletes of the concerned networks.
func (n *node) uses(configs []installedConfig, concerned func(network string) bool) ([]string, error) {
	stateDirs, portDirs, err := n.pluginDirs(configs)
	if err != nil {
		return nil, err
	}
	c := census{concerned: concerned, keys: map[store.Key]bool{}, links: map[string]bool{}}
	for _, dir := range stateDirs {
		if err := c.countState(dir); err != nil {
			return nil, err
		}
	}
	for _, dir := range portDirs {
		if err := c.countPortFiles(dir); err != nil {
			return nil, err
		}
	}
	err = c.countLinks()
	return c.found, err
}

// pluginDirs lists the default folders, and those that a config names. State
// folders are also all that a host link names, or that lie beside the default one.
func (n *node) pluginDirs(configs []installedConfig) (stateDirs, portDirs []string, err error) {
	plugins := []object{{"type": encode(netconf.Type)}}
	for _, config := range configs {
		plugins = append(plugins, config.plugins...)
	}
	for _, plugin := range plugins {
		parsed, _ := netconf.ParseLeniently(encode(plugin))
		if kind := plugin.text("type"); parsed != nil && (kind == netconf.Type || kind == netconf.OfficialType) {
			stateDirs, portDirs = append(stateDirs, parsed.StateDir), append(portDirs, parsed.Dir)
		}
	}
	beside, err := n.foldersIn(filepath.Dir(stateDirs[0]))
	if err != nil {
		return nil, nil, err
	}
	labelled, err := port.StateDirs()
	if err != nil {
		return nil, nil, err
	}
	if stateDirs, err = n.resolveAll(slices.Concat(stateDirs, beside, labelled)); err != nil {
		return nil, nil, err
	}
	portDirs, err = n.resolveAll(portDirs)
	return stateDirs, portDirs, err
}

// foldersIn takes and returns paths as the node has them.
func (n *node) foldersIn(parent string) (dirs []string, err error) {
	resolved, err := n.resolve(parent)
	if err != nil {
		return nil, err
	}
	entries, err := readDir(resolved)
	for _, entry := range entries {
		if entry.IsDir() {
			dirs = append(dirs, filepath.Join(parent, entry.Name()))
		}
	}
	return dirs, err
}

// resolveAll names each folder once.
func (n *node) resolveAll(paths []string) (resolved []string, err error) {
	for _, path := range paths {
		dir, err := n.resolve(path)
		if err != nil {
			return nil, err
		}
		resolved = append(resolved, dir)
	}
	slices.Sort(resolved)
	return slices.Compact(resolved), nil
}

func (c *census) countState(dir string) error {
	state := store.Store(dir)
	keys, err := state.Keys()
	if err != nil {
		return err
	}
	keys = slices.DeleteFunc(keys, func(key store.Key) bool { return !c.concerned(key.Network) })
	for _, key := range keys {
		c.keys[key] = true
	}
	c.attached(len(keys), "in "+dir)

	pending, err := state.PendingPorts()
	pending = slices.DeleteFunc(pending, func(vmi string) bool {
		record, err := state.Pending(vmi)
		return err == nil && !c.concerned(record.Network) // one that cannot be read may be any network's
	})
	if len(pending) > 0 {
		c.found = append(c.found, fmt.Sprintf("deletes are pending (%d in %s); run opencontrail gc while Contrail is up", len(pending), dir))
	}
	return err
}

func (c *census) countPortFiles(dir string) error {
	files := vrouter.PortDir(dir)
	ids, err := files.List()
	count := 0
	for _, id := range ids {
		file, _ := files.Read(id) // if it is ours and damaged, its link still counts
		if key, ok := store.ParseKey(file.Owner); ok && c.concerned(key.Network) {
			if !c.keys[key] {
				count++
			}
			c.links[link.HostName(id)] = true
		}
	}
	c.attached(count, "by a port file in "+dir)
	return err
}

func (c *census) countLinks() error {
	links, err := net.Interfaces()
	var names []string
	for _, host := range links {
		if !hostLinkName.MatchString(host.Name) || c.links[host.Name] {
			continue
		}
		end, _ := link.Named(host.Name)
		if key := store.ParseLabel(end.Label).Key; !c.keys[key] && c.concerned(key.Network) {
			names = append(names, host.Name)
		}
	}
	if len(names) > 0 {
		c.attached(len(names), "by a host link, such as "+names[0])
	}
	return err
}

func (c *census) attached(count int, where string) {
	if count > 0 {
		c.found = append(c.found, fmt.Sprintf("pods are attached (%d %s); drain the node first", count, where))
	}
}
