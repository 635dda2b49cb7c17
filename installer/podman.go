package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/containernetworking/cni/libcni"

	"github.com/opencontrail/cni/internal/confdir"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/runtimeconf"
)

// rolePodman places the plugin as a netavark driver, and nothing else: podman keeps the networks.
const rolePodman = "podman"

// pluginDir is --bin-dir, whose default for podman is driverDir.
func (f nodeFlags) pluginDir(root string) string {
	if f.Role != rolePodman || f.BinDir != defaultBinDir {
		return f.BinDir
	}
	return driverDir(root)
}

// driverDir holds the driver that podman runs, or else is where it looks first.
func driverDir(root string) string {
	return slices.Concat(dirsWithDriver(root), findPodman(root).PluginDirs, []string{""})[0]
}

// dirsWithDriver is in podman's order.
func dirsWithDriver(root string) []string {
	return slices.DeleteFunc(findPodman(root).PluginDirs, func(dir string) bool {
		resolved, err := (&node{root: root}).resolve(dir)
		return err != nil || !exists(filepath.Join(resolved, netconf.Type))
	})
}

// warnOfShadow names the drivers that podman passes over for the one in --bin-dir.
func warnOfShadow(p *plan, n *node) {
	dirs := findPodman(n.root).PluginDirs
	ours := slices.IndexFunc(dirs, func(dir string) bool { return n.leadsTo(dir, n.binDir) })
	for _, dir := range dirsWithDriver(n.root) {
		if ours >= 0 && slices.Index(dirs, dir) > ours && !n.leadsTo(dir, n.binDir) {
			p.warnf("%s hides the driver in %s, and that one's upgrades; uninstall --role podman removes it", n.plugin(), dir)
		}
	}
}

func (s *setup) planDriver(n *node) (*plan, error) {
	if len(s.Network.given()) > 0 || len(s.Network.Chain) > 0 || s.Secrets != (secretFlags{}) || s.Displace || s.ReplaceOfficial {
		return nil, errors.New("--role podman writes no config; give the settings to podman network create, as -o KEY=VALUE")
	}
	if err := errors.Join(s.Sources.check(), checkExecutable(n.binDir)); err != nil {
		return nil, err
	}
	plugin, err := s.Sources.plugin(n)
	if err != nil {
		return nil, err
	}
	have, err := inspect(n.plugin())
	if err != nil {
		return nil, err
	}
	p := new(plan)
	if !have.foreign() {
		warnOfShadow(p, n)
		return p, p.ensure(n.plugin(), plugin)
	}
	// The packages and make install place a symlink.
	if target, err := n.follow(n.plugin()); err == nil {
		if linked, _ := inspect(target); plugin.differs(linked) == "" {
			return p, nil
		}
	}
	return nil, fmt.Errorf("%s is not this installer's; upgrade or remove whatever placed it", n.plugin())
}

func (c *uninstallCmd) planDriver(n *node) (*plan, error) {
	have, err := inspect(n.plugin())
	if err != nil {
		return nil, err
	}
	p := new(plan)
	if have == nil || have.foreign() {
		p.removeTemp(n.plugin())
		if have != nil {
			p.warnf("%s stays, because this installer did not place it", n.plugin())
		}
		return p, nil
	}
	p.remove(n.plugin(), "our driver")
	objections, err := n.driverUses()
	if err := c.guard(p, objections, err); err != nil {
		return nil, err
	}
	planTokenRemoval(p, n, nil)
	return p, nil
}

// warnOfDriver is for an uninstall in another role, which leaves podman alone.
func warnOfDriver(p *plan, n *node) {
	dir, err := n.resolve(driverDir(n.root))
	if have, _ := inspect(filepath.Join(dir, netconf.Type)); err == nil && have.isOurs() {
		p.warnf("podman's driver in %s stays; uninstall --role podman removes it", dir)
	}
}

// driverUses describes podman's networks of ours, their containers, and the pending
// deletes, which may have outlasted their network.
func (n *node) driverUses() ([]string, error) {
	dir, err := n.resolve(findPodman(n.root).NetworkDir)
	if err != nil {
		return nil, err
	}
	paths, err := libcni.ConfFiles(dir, []string{".json"})
	if err != nil {
		return nil, err
	}
	var found, names []string
	var configs []installedConfig
	for _, path := range paths {
		if network, ours := confdir.ParsePodman(n.readConfig(path).data); ours {
			found = append(found, fmt.Sprintf("podman's network %s uses it; run podman network rm", strings.TrimSuffix(filepath.Base(path), ".json")))
			names = append(names, network.Name)
			configs = append(configs, installedConfig{plugins: []object{{"type": encode(netconf.Type), "contrail": network.Options}}})
		}
	}
	// With a CNI plugin on the node, whatever is on another network is that one's to remove.
	cni, _ := n.resolve(filepath.Join(defaultBinDir, netconf.Type))
	uses, err := n.uses(configs, func(network string) bool { return !exists(cni) || slices.Contains(names, network) })
	return append(found, uses...), err
}

func findPodman(root string) runtimeconf.Podman {
	podman, _ := runtimeconf.FindPodman(root)
	return podman
}
