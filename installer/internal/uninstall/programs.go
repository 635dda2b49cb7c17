package uninstall

import (
	"slices"

	"github.com/opencontrail/cni/installer/internal/config"
	"github.com/opencontrail/cni/installer/internal/node"
	"github.com/opencontrail/cni/installer/internal/plan"
	"github.com/opencontrail/cni/installer/internal/source"
	"github.com/opencontrail/cni/internal/netconf"
)

// findBins lists every folder that the leaving networks have had their programs in,
// and any that holds only programs of ours, which no network needs.
func (u *removal) findBins() (bins []*plan.Folder) {
	if u.leaving[0].listed == nil || u.request.Node.BinDir != "" {
		bins = append(bins, u.plan.Folder(u.plan.Node.BinDir))
	}
	for _, w := range u.leaving {
		if w.listed == nil {
			continue
		}
		for _, dir := range w.listed.BinDirs {
			bins = addFolder(bins, u.plan.Folder(dir))
		}
	}
	for _, folder := range u.plan.ListedFolders() {
		listed := folder.Listed
		if listed.Placed[netconf.Type] != nil && len(listed.Kept) == 0 && !listed.Podman && !u.isNeeded(folder) {
			bins = addFolder(bins, folder)
		}
	}
	return bins
}

func (u *removal) isNeeded(bin *plan.Folder) bool {
	return slices.ContainsFunc(u.staying, func(w network) bool { return w.uses(bin) })
}

// isServed reports whether a plugin of the site's has our name, or will have it again.
func (u *removal) isServed() bool { return u.isServedAs(netconf.Type) }

func (u *removal) isServedAs(name string) bool {
	return slices.ContainsFunc(u.bins, func(bin *plan.Folder) bool {
		return bin.Kept(name) != "" || bin.Look(name).IsOtherProgram() && !isLinkToOurs(bin, name)
	})
}

// isLinkToOurs reports whether a symlink of the site's will lead nowhere once the plugin is gone.
func isLinkToOurs(bin *plan.Folder, name string) bool {
	_, target := bin.Peek(name)
	return target.IsBuild() && target == bin.Look(netconf.Type) && bin.Kept(netconf.Type) == ""
}

func (u *removal) hasPlugin() bool {
	return slices.ContainsFunc(u.bins, func(bin *plan.Folder) bool { return bin.Has(netconf.Type) })
}

// planPrograms clears each folder that no network needs any more. It objects
// to each config that calls a program which is about to disappear.
func (u *removal) planPrograms() (objections []string) {
	var vanishing []string
	for _, name := range []string{netconf.Type, netconf.OfficialType} {
		isThere := func(bin *plan.Folder) bool { return isOurs(bin, name) || isLinkToOurs(bin, name) }
		if u.last && !u.isServedAs(name) && slices.ContainsFunc(u.bins, isThere) {
			vanishing = append(vanishing, name)
		}
	}
	for _, conf := range u.callers {
		for _, c := range config.In(conf) {
			hasItsOwn := slices.ContainsFunc(u.staying, func(w network) bool { return w.conf.Is(conf) && w.stem == node.Stem(c.Name) })
			if slices.ContainsFunc(vanishing, c.Calls) && !hasItsOwn && !conf.Touches(c.Name) {
				objections = append(objections, c.Path+" still calls it; remove that file, or name it with --conf-name and --conf-dir")
			}
		}
	}
	for _, bin := range u.bins {
		if u.isNeeded(bin) {
			u.warnThatPluginStays(bin)
		} else {
			clearPrograms(bin)
		}
	}
	return objections
}

// isOurs takes a damaged file for ours under our own name alone. Under the
// official one, that plugin's installer may still be copying it.
func isOurs(bin *plan.Folder, name string) bool {
	have := bin.Look(name)
	return have.IsBuild() || have != nil && name == netconf.Type && !have.IsOtherProgram()
}

func clearPrograms(bin *plan.Folder) {
	for _, name := range []string{netconf.OfficialType, netconf.Type} {
		switch kept := bin.Kept(name); {
		case kept != "" && bin.Look(name).IsOtherProgram():
			bin.Remove(kept, "the site's plugin is back already")
		case kept != "":
			bin.PutBack(name, true)
		case isOurs(bin, name):
			bin.Remove(name, "our plugin")
		}
		bin.Forget(name)
	}
	// These stay unless they displaced the site's, since the next network needs them.
	for _, name := range []string{source.Portmap, source.Loopback} {
		bin.PutBack(name, bin.Kept(name) != "" && bin.Placed(name))
	}
}

func (u *removal) warnThatPluginStays(bin *plan.Folder) {
	if named := u.leaving[0]; len(named.own) == 0 {
		u.plan.Warnf("%s has no %s or %s of ours; see --conf-name", named.conf.Dir, named.stem+node.ConfExt, node.ConflistExt)
	}
	for _, w := range u.staying {
		switch {
		case !w.uses(bin):
		case w.isUnseen():
			u.plan.Warnf("the plugin stays, because a network was installed in %s, which cannot be seen from here; run uninstall --conf-dir %[1]s on the node", w.conf.Path)
		case len(w.own) > 0:
			u.plan.Warnf("the plugin stays, because the network of %s uses it too", w.own[0].Path)
		default:
			u.plan.Warnf("the plugin stays, because it was also installed with --conf-dir %s --conf-name %s", w.conf.Path, w.stem+node.ConfExt)
		}
	}
}
