package main

import (
	"bytes"
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontrail/cni/internal/netconf"
)

// planConfigRemoval takes our config away, where there is none to put back.
func planConfigRemoval(p *plan, n *node, own []installedConfig, plugin *removal) {
	for _, config := range own {
		switch w := config.network; {
		case plugin.sites, plugin.served && config.isSites():
			p.warnf("%s stays, because %s will not be our plugin", config.path, n.plugin())
		case w != nil && w.ours > 0 && !config.symlink:
			rest := network{list: true, head: w.head, entries: w.others()}
			p.rewrite(config.path, rest.data(), "without our entry")
		case config.shared(), config.isSites():
			// Entries that are chained to ours would fail every pod without it.
			p.setAside(config.path)
		default:
			p.remove(config.path, "our config")
		}
	}
}

// planConfigReturn puts back the site's config in place of ours. Until the
// last network goes, and our plugin with it, a copy stays to show whose it is.
func planConfigReturn(p *plan, n *node, own, kept []installedConfig, last bool) error {
	var current *network // a list, if there is one
	for _, config := range own {
		current = cmp.Or(config.network, current)
	}
	var returns plan
	for _, site := range kept {
		keptPath := site.path + displacedExt
		there := n.readConfig(site.path)
		switch {
		case exists(site.path) && bytes.Equal(there.data, site.data) && there.symlink == site.symlink:
			if last {
				returns.remove(keptPath, "the site's config is back already")
			}
		case there.handWritten(), there.foreign():
			p.warnf("%s stays, because there is a newer %s", keptPath, filepath.Base(site.path))
		case current != nil && site.network != nil && !slices.EqualFunc(current.others(), site.network.others(), object.equal) &&
			!n.readConfig(n.conf(conflistExt)).foreign():
			// Others have come or gone since, and their entries must stay as they are now.
			site.path = n.conf(conflistExt)
			list := &file{data: current.withEntryOf(site.network).data(), mode: modeToKeep(site.path)}
			returns.write(site.path, list, "with the site's entry in place of ours")
			if !last {
				returns.write(site.path+displacedExt, list, "shows that the list is the site's")
			}
			if last || keptPath != site.path+displacedExt {
				returns.remove(keptPath, "its entry is back")
			}
		case last:
			returns.rename(keptPath, site.path)
		default:
			copied, err := inspect(keptPath)
			if err != nil {
				return err
			}
			returns.write(site.path, copied, "the site's config")
		}
		own = slices.DeleteFunc(slices.Clone(own), func(c installedConfig) bool { return c.path == site.path })
	}
	// Ours with the other ending goes first, for a next run would take it for the site's.
	planConfigRemoval(p, n, own, &removal{served: true})
	p.changes = append(p.changes, returns.changes...)
	return nil
}

// planCopiesRemoval undoes planKeepCallers.
func planCopiesRemoval(p *plan, configs []installedConfig) {
	for _, config := range configs {
		if config.kept {
			p.remove(config.path+displacedExt, "the site's config is in place")
		}
	}
}

// planUndisplace undoes --displace, except for configs that would outrank a
// network of ours that stays.
func planUndisplace(p *plan, n *node, staying []installedConfig) error {
	entries, err := readDir(n.confDir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := filepath.Join(n.confDir, entry.Name())
		switch original, displaced := strings.CutSuffix(path, displacedExt); {
		case !displaced || !isConfigName(original):
		case n.isOurName(original) && !n.readConfig(path).foreign(): // one of keptConfigs
		case len(staying) > 0 && original <= staying[0].path:
		case n.equalsItsCopy(n.readConfig(original)): // for planCopiesRemoval
		case exists(original):
			p.warnf("%s stays, because there is a newer %s", path, filepath.Base(original))
		default:
			p.rename(path, original)
		}
	}
	return nil
}

// otherNetworks picks the configs that install could have written for another
// network.
func otherNetworks(others []installedConfig, plugin *removal) []installedConfig {
	return slices.DeleteFunc(slices.Clone(others), func(c installedConfig) bool {
		return c.network == nil || c.isIstiosCopy() || len(plugin.changes) == 0 || plugin.sites || plugin.served && c.isSites()
	})
}

// stranded objects to each config that calls a binary which is about to go.
func stranded(configs []installedConfig, plugin, official *removal) (objections []string) {
	for _, config := range configs {
		if config.calls(netconf.Type) && plugin.strands() || config.calls(netconf.OfficialType) && official.strands() {
			objections = append(objections, config.path+" still calls it; remove that file, or name it with --conf-name and --conf-dir")
		}
	}
	return objections
}
