package main

import "github.com/opencontrail/cni/pkg/netconf"

// keptPath is where the file that we replaced at path waits for uninstall.
func keptPath(path string) string { return path + ".official" }

// foreign reports whether f is somebody else's and worth having: a symlink,
// or a whole program that is no build of our plugin. A binary that its own
// installer is still copying is neither.
func (f *file) foreign() bool {
	return f != nil && (f.link != "" || isWhole(f.data) && !f.isOurs())
}

// planKeep saves a foreign file before ours takes its name. It goes by what
// the file is rather than by what earlier runs did, so an upgrade never keeps
// our older build, and a newer official binary supersedes the kept one.
func planKeep(p *plan, path string) error {
	have, err := inspect(path)
	if err != nil || !have.foreign() {
		return err
	}
	return p.ensure(keptPath(path), have)
}

// removal is uninstall's plan for one of the plugin's names.
type removal struct {
	plan
	served bool // somebody else's plugin will answer to the name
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
	switch kept := keptPath(path); {
	case have.foreign():
		r.served = true
		r.remove(kept, "the official plugin is back already")
	case exists(kept):
		r.served = true
		r.rename(kept, path)
	default:
		r.removeTemp(kept)
		if have.isOurs() || have != nil && ourName {
			r.remove(path, "our plugin")
		}
	}
	return r, nil
}

// reviewSiteConfigs stands in for writing a config under --replace-official.
// One of ours could outrank or overwrite the site's, and lose its settings.
func (s *setup) reviewSiteConfigs(p *plan, n *node) error {
	configs, err := n.configs()
	if err != nil {
		return err
	}
	if len(s.Network.given()) > 0 || len(s.Network.Chain) > 0 {
		p.warnf("--replace-official writes no config, so the config's settings have no effect; edit the site's own file")
	}
	for _, config := range configs {
		if config.calls(netconf.OfficialType) || config.calls(netconf.Type) {
			return nil
		}
	}
	p.warnf("no config in %s calls %s, and --replace-official writes none", n.confDir, netconf.OfficialType)
	return nil
}
