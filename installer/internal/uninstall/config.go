package uninstall

import (
	"maps"
	"slices"

	"github.com/opencontrail/cni/installer/internal/config"
	"github.com/opencontrail/cni/installer/internal/disk"
	"github.com/opencontrail/cni/installer/internal/node"
	"github.com/opencontrail/cni/internal/confdir"
	"github.com/opencontrail/cni/internal/preflight"
)

// planUndisplace undoes --displace, except for configs that would outrank a network of ours that stays.
func (u *removal) planUndisplace() {
	for _, conf := range u.callers {
		for _, name := range slices.Sorted(maps.Keys(conf.Listed.Kept)) {
			isConfigOf := func(w network) bool {
				return w.conf.Is(conf) && slices.ContainsFunc(w.kept, func(c config.Installed) bool { return c.Name == name })
			}
			wouldOutrank := func(w network) bool {
				return w.conf.Is(conf) && len(w.own) > 0 && (name <= w.own[0].Name || isConfigOf(w))
			}
			if confdir.IsConfigName(name) && !slices.ContainsFunc(u.leaving, isConfigOf) && !slices.ContainsFunc(u.staying, wouldOutrank) {
				conf.PutBack(name, false)
			}
		}
	}
}

// planConfig puts the site's config back, if there is one and a plugin of the site's will serve it.
func (u *removal) planConfig(w network) {
	var returned []string
	if u.isServed() {
		returned = w.planPutBack()
	}
	for _, c := range w.own {
		if !slices.Contains(returned, c.Name) {
			u.planConfigRemoval(w, c)
			u.warnOfMultus(w, c)
		}
	}
	// The copies go last. Until then they show a next run what is the site's.
	for _, site := range w.kept {
		switch kept := w.conf.Kept(site.Name); {
		case !u.isServed():
			u.plan.Warnf("%s stays under that name, because no plugin will serve it", site.Path)
		case w.hasNewerThan(site):
			u.plan.Warnf("%s stays, because there is a newer %s", site.Path, site.Name)
		default:
			w.conf.Remove(kept, "the site's config is back")
		}
	}
	for _, name := range config.Names(w.stem) {
		w.conf.Forget(name)
	}
}

// hasNewerThan reports whether the site has written another config under the name of one that we kept.
func (w network) hasNewerThan(site config.Installed) bool {
	isBack := w.conf.Look(site.Name).SameContent(w.conf.Look(w.conf.Kept(site.Name))) || w.listHasEntryOf(site)
	return config.Read(w.conf, site.Name).IsSites() && !isBack
}

// listHasEntryOf reports whether a killed run has put the site's entry back into a mesh's list.
func (w network) listHasEntryOf(site config.Installed) bool {
	list := config.Read(w.conf, w.stem+node.ConflistExt)
	return list.IsSites() && list.Network != nil && site.Network != nil && list.Network.Checksum() == site.Network.Checksum()
}

// planPutBack plans to put back the site's configs that we kept. It returns the names that then hold a config
// of the site's.
func (w network) planPutBack() (names []string) {
	var ours *config.Network // a list, if there is one
	for _, c := range w.own {
		if c.Listed {
			ours = c.Network
		}
	}
	list := w.stem + node.ConflistExt
	for _, site := range w.kept {
		othersChanged := ours != nil && site.Network != nil && !slices.EqualFunc(ours.Others(), site.Network.Others(), config.Object.Equal)
		name, content := site.Name, w.conf.Look(w.conf.Kept(site.Name))
		switch {
		case w.hasNewerThan(site):
			content = w.conf.Look(name)
		case w.listHasEntryOf(site):
			name, content = list, w.conf.Look(list)
		case othersChanged && !config.Read(w.conf, list).IsSites():
			// Others have come or gone since, and their entries must stay as they are now.
			name, content = list, disk.New(ours.WithEntryOf(site.Network).Data(), w.conf.ModeOf(list))
		}
		w.conf.MarkAsSites(name, content)
		w.conf.Ensure(name, content)
		names = append(names, name)
	}
	return names
}

func (u *removal) planConfigRemoval(w network, c config.Installed) {
	switch {
	case c.IsSites() && u.isServed():
		u.plan.Warnf("%s stays, because it is the site's, and so is the plugin that it will call", c.Path)
	case c.IsSites() && w.listed == nil && !u.hasPlugin() && !u.request.Force:
		u.plan.Warnf("%s stays, because %s holds no plugin of ours; see --bin-dir %s", c.Path, u.bins[0].Dir, forceHint(u.plan.Node))
	case c.Listed && !c.Network.IsFirst():
		w.conf.Write(c.Name, disk.New(c.Network.OthersAlone(), w.conf.ModeOf(c.Name)), "without our entry")
	case c.IsShared(), c.IsSites(), c.Listed && c.Network.HasOthersKeys():
		// It is not all ours, and what is left of it would fail every pod.
		w.conf.SetAside(c.Name)
	default:
		w.conf.Remove(c.Name, "our config")
	}
}

func (u *removal) warnOfMultus(w network, c config.Installed) {
	runtime := w.node.Runtime
	if runtime.Name == "" {
		runtime.ConfDir = w.conf.Path
	}
	multus, key := preflight.Node{Root: w.node.View, Runtime: runtime}.NamedByMultus(w.conf.OnNode(c.Name))
	if multus != "" && w.conf.Touches(c.Name) {
		u.plan.Warnf("Multus's %s names %s as %q, so no pod starts until it names the next network's config", multus, c.Name, key)
	}
}
