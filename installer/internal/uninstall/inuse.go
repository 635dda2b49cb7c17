package uninstall

import (
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"

	"github.com/opencontrail/cni/installer/internal/config"
	"github.com/opencontrail/cni/installer/internal/node"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/store"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// hostLinkName matches what link.HostName returns. The first release's links
// have no alias to know them by.
var hostLinkName = regexp.MustCompile(`^tap[0-9a-f]{12}$`)

// census finds what still needs the plugin. A NetworkAttachmentDefinition can
// name folders that no file on the node does, so records are not enough.
type census struct {
	node      *node.Node
	concerned func(network string) bool // the network is "" where it is unknown
	keys      map[store.Key]bool        // these two keep a pod from being counted twice
	links     map[string]bool
	found     []string
}

// findUses describes the pods and pending deletes of the concerned networks.
func findUses(n *node.Node, configs []config.Installed, concerned func(network string) bool) ([]string, error) {
	stateDirs, portDirs, err := pluginDirs(n, configs)
	if err != nil {
		return nil, err
	}
	c := census{node: n, concerned: concerned, keys: map[store.Key]bool{}, links: map[string]bool{}}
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

func (c *census) countState(dir string) error {
	state := store.Store(dir)
	keys, err := state.Keys()
	if err != nil {
		return err
	}
	keys = slices.DeleteFunc(keys, func(key store.Key) bool { return !c.concerned(key.Network) })
	var pods []string
	for _, key := range keys {
		c.keys[key] = true
		if record, err := state.Read(key); err == nil && record.Pod != "" {
			pods = append(pods, record.Pod)
		}
	}
	c.attached(len(keys), "in "+c.shown(dir), pods...)

	pending, err := state.PendingPorts()
	pending = slices.DeleteFunc(pending, func(vmi string) bool {
		record, err := state.Pending(vmi)
		return err == nil && !c.concerned(record.Network) // one that cannot be read may be any network's
	})
	if len(pending) > 0 {
		c.found = append(c.found, fmt.Sprintf("deletes are pending (%d in %s); run opencontrail gc while Contrail is up", len(pending), c.shown(dir)))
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
	c.attached(count, "by a port file in "+c.shown(dir))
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

func (c *census) attached(count int, where string, pods ...string) {
	if count > 0 {
		c.found = append(c.found, fmt.Sprintf("pods are attached (%d %s); %s", count, where, adviseOn(c.node, pods)))
	}
}

// shown takes the DaemonSet's mount of the node off a folder that was reached through it.
func (c *census) shown(dir string) string {
	if c.node.InDaemonSet {
		return strings.TrimPrefix(dir, c.node.View)
	}
	return dir
}
