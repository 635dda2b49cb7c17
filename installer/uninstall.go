package main

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontrail/cni/internal/confdir"
)

const forceHint = "(--force goes ahead anyway)"

var errInUse = errors.New("the plugin is in use")

type uninstallCmd struct {
	runFlags
	Force bool      `help:"Go ahead although pods are attached, deletes are pending, or a config would be left without its plugin."`
	Node  nodeFlags `embed:"" group:"Node"`

	bare bool // a single run that names no config
}

func (*uninstallCmd) Help() string {
	return "Cached tokens and the config go first. Loopback, portmap, the CNI release's other plugins, logs and the state folder stay. " +
		"With --watch it waits for attached pods to leave instead of failing."
}

func (c *uninstallCmd) Run() error {
	c.bare = !c.Watch && c.Node.ConfName == defaultConfName
	return c.run(c.Node, c.plan)
}

func (c *uninstallCmd) plan(n *node) (*plan, error) {
	if c.Node.Role == rolePodman {
		return c.planDriver(n)
	}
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
	elsewhere, unseen, err := n.configsElsewhere()
	if err != nil {
		return nil, err
	}
	own, others := n.split(configs)
	neighbours, rest := otherNetworks(others, plugin), slices.Concat(others, elsewhere)
	networks := otherNetworks(rest, plugin)
	if c.bare && len(own) == 0 && !plugin.served {
		networks, neighbours = nil, nil // the user means the plugin, and has to hear that it cannot go
	}
	if len(plugin.changes) == 0 || plugin.sites {
		unseen = nil
	}
	last := len(networks) == 0 && len(unseen) == 0

	p := new(plan)
	p.warnOfBadLines(configs)
	warnOfDriver(p, n)
	// Displaced configs return before ours goes, so the node always has one.
	if err := planUndisplace(p, n, neighbours); err != nil {
		return nil, err
	}
	kept := n.keptConfigs()
	restore := plugin.served && len(kept) > 0
	if !restore {
		planConfigRemoval(p, n, c.removable(p, n, own), plugin)
		for _, site := range kept {
			p.warnf("%s stays under that name, because no plugin will serve it", site.path+displacedExt)
		}
	}
	if err := planMasterRemoval(p, n); err != nil {
		return nil, err
	}
	var objections []string
	concerned := func(string) bool { return true }
	if last {
		objections = stranded(rest, plugin, official)
		p.changes = slices.Concat(p.changes, official.changes, plugin.changes)
		p.remove(n.bin(confdir.FolderListName), "no config folder needs the plugin")
		for _, name := range sharedPlugins {
			err = errors.Join(err, p.putBack(n.bin(name)))
		}
	} else {
		warnOfOtherNetworks(p, n, own, networks, unseen)
		concerned = func(network string) bool { return isNetworkOf(own, network) }
	}
	if err != nil {
		return nil, err
	}
	// After the binaries: until then a next run could not tell the site's configs from ours.
	if restore {
		if err := planConfigReturn(p, n, own, kept, last); err != nil {
			return nil, err
		}
	}
	if last && plugin.served {
		planCopiesRemoval(p, rest)
	}
	if err := planSecretsRemoval(p, n, staying(p, n, configs, elsewhere), last); err != nil {
		return nil, err
	}
	if !last && len(neighbours) == 0 {
		if err := planFolderUnlisting(p, n); err != nil {
			return nil, err
		}
	}
	planTempRemoval(p, n)
	all := slices.Concat(configs, elsewhere)
	if len(p.changes) > 0 {
		uses, err := n.uses(all, concerned)
		if err := c.guard(p, append(uses, objections...), err); err != nil {
			return nil, err
		}
	} else if !last {
		return p, nil // any token is another network's
	}
	planTokenRemoval(p, n, all)
	return p, nil
}

// removable leaves out the configs that nothing shows to be ours, on a node
// without our plugin. The site's plugin may be in another folder.
func (c *uninstallCmd) removable(p *plan, n *node, own []installedConfig) (removable []installedConfig) {
	for _, config := range own {
		switch {
		case config.network == nil || !n.lacksOurPlugin():
			removable = append(removable, config)
		case c.Force:
			p.setAside(config.path)
		default:
			p.warnf("%s stays, because %s holds no plugin of ours; see --bin-dir %s", config.path, n.binDir, forceHint)
		}
	}
	return removable
}

func warnOfOtherNetworks(p *plan, n *node, own, networks []installedConfig, unseen []string) {
	if len(own) == 0 {
		p.warnf("%s has no %s of ours; see --conf-name", n.confDir, n.confStem+confExt+" or "+conflistExt)
	}
	if len(networks) > 0 {
		p.warnf("the plugin stays, because the network of %s uses it too", networks[0].path)
	}
	for _, dir := range unseen {
		p.warnf("the plugin stays, because a network was installed in %s, which cannot be seen from here; run uninstall --conf-dir %[1]s on the node", dir)
	}
}

// staying lists the configs that outlast the plan and may name this folder's secrets.
func staying(p *plan, n *node, configs, elsewhere []installedConfig) []installedConfig {
	configs = slices.DeleteFunc(slices.Clone(configs), func(c installedConfig) bool { return p.touches(c.path) })
	for _, config := range elsewhere {
		if bytes.Contains(config.data, []byte(filepath.Join(n.givenConfDir, secretsDir))) {
			configs = append(configs, config)
		}
	}
	return configs
}

func planTempRemoval(p *plan, n *node) {
	for _, path := range []string{n.conf(confExt), n.conf(conflistExt)} {
		p.removeTemp(path)
		p.removeTemp(path + displacedExt)
		p.removeTemp(path + removedExt)
	}
	for _, name := range sharedPlugins {
		p.removeTemp(n.bin(name))
	}
	p.removeTemp(n.bin(confdir.FolderListName))
}

// guard refuses a plan that has objections, or whose search for them failed.
// Under --force it only warns.
func (c *uninstallCmd) guard(p *plan, objections []string, searchErr error) error {
	if searchErr != nil {
		err := fmt.Errorf("cannot tell whether pods are attached: %w", searchErr)
		if !c.Force {
			return fmt.Errorf("%w %s", err, forceHint)
		}
		objections = append(objections, err.Error())
	}
	if len(objections) > 0 && !c.Force {
		return fmt.Errorf("%w: %s %s", errInUse, strings.Join(objections, "; "), forceHint)
	}
	p.warnings = append(p.warnings, objections...)
	return nil
}

// isNetworkOf reports whether one of these configs may have added pods under that name.
func isNetworkOf(configs []installedConfig, name string) bool {
	return name != "" && slices.ContainsFunc(configs, func(c installedConfig) bool {
		return c.network != nil && slices.Contains(c.network.names(), name)
	})
}

// removal is uninstall's plan for one of the plugin's names.
type removal struct {
	plan
	served bool // somebody else's plugin will answer to the name
	sites  bool // and a config that calls it is theirs, unless we kept one
}

// strands reports whether configs that call this name will stop working.
func (r *removal) strands() bool { return len(r.changes) > 0 && !r.served }

// planRemoval restores the kept file, or else removes ours. Under our own name
// a damaged file counts as ours too.
func planRemoval(path string, ourName bool) (*removal, error) {
	have, err := inspect(path)
	if err != nil {
		return nil, err
	}
	r := new(removal)
	r.removeTemp(path)
	r.removeTemp(path + officialExt)
	r.removeTemp(path + displacedExt)
	switch kept := keptPlugin(path); {
	case have.foreign():
		r.served, r.sites = true, true
		if exists(kept) {
			r.remove(kept, "the site's plugin is back already")
		}
	case exists(kept):
		r.served, r.sites = true, kept == path+officialExt
		r.rename(kept, path)
	case have.isOurs(), have != nil && ourName:
		r.remove(path, "our plugin")
	}
	return r, nil
}
