package uninstall

import (
	"maps"
	"slices"

	"github.com/opencontrail/cni/installer/internal/config"
	"github.com/opencontrail/cni/installer/internal/disk"
	"github.com/opencontrail/cni/installer/internal/node"
	"github.com/opencontrail/cni/installer/internal/plan"
	"github.com/opencontrail/cni/internal/manifest"
)

// network is a config's name in a folder.
type network struct {
	node   *node.Node
	conf   *plan.Folder
	stem   string
	listed *manifest.Network // nil if we did not install it
	own    []config.Installed
	kept   []config.Installed
}

func readNetwork(p *plan.Plan, conf *plan.Folder, stem string) network {
	own, _ := config.Split(config.In(conf), stem)
	return network{node: p.Node, conf: conf, stem: stem, listed: conf.Listed.Networks[stem], own: own, kept: config.Kept(conf, stem)}
}

// sortNetworks divides the installed networks into those that leave and those that stay. The first to leave is
// the one that the flags name. A DaemonSet also takes away those that it installed under an earlier name, or
// in an earlier folder.
func (r *Request) sortNetworks(p *plan.Plan) (leaving, staying []network) {
	named := r.namedNetwork(p)
	leaving = []network{named}
	for _, conf := range p.ListedFolders() {
		for _, stem := range slices.Sorted(maps.Keys(conf.Listed.Networks)) {
			switch w := readNetwork(p, conf, stem); {
			case w.listed == named.listed:
			case p.Node.InDaemonSet && w.listed.DaemonSet, w.isGone(), w.isUnseen() && conf.Is(named.conf), r.isLeftInUsualFolder(w):
				leaving = append(leaving, w)
			default:
				staying = append(staying, w)
			}
		}
	}
	return leaving, staying
}

// namedNetwork also tries the usual folder, where install puts a standalone network whatever the runtime reads.
func (r *Request) namedNetwork(p *plan.Plan) network {
	named := readNetwork(p, p.Folder(p.Node.ConfDir), p.Node.Stem)
	if named.listed != nil || r.Node.ConfDir != "" {
		return named
	}
	if usual := readNetwork(p, p.Folder(node.UsualConfDir), p.Node.Stem); usual.listed != nil {
		return usual
	}
	return named
}

// isLeftInUsualFolder reports whether this is the cluster's network, from before the runtime read another folder.
func (r *Request) isLeftInUsualFolder(w network) bool {
	return r.Node.ConfDir == "" && w.stem == w.node.Stem && w.node.Same(w.conf.Path, node.UsualConfDir) &&
		slices.ContainsFunc(w.own, config.Installed.ServesCluster)
}

// isUnseen reports whether the config's folder is not there. In a container, that does not prove that the node
// lacks it.
func (w network) isUnseen() bool { return !w.node.InDaemonSet && !disk.Exists(w.conf.Dir) }

// isGone reports whether somebody has deleted the config that we wrote.
func (w network) isGone() bool {
	return len(w.listed.Settings) > 0 && len(w.own)+len(w.kept) == 0 && !w.isUnseen()
}

func (w network) uses(bin *plan.Folder) bool {
	return w.listed != nil && w.node.IsAmong(bin.Path, w.listed.BinDirs)
}

// isCalled reports whether the network may have added pods under that name.
func (w network) isCalled(name string) bool {
	return name != "" && slices.ContainsFunc(w.own, func(c config.Installed) bool {
		return c.Network != nil && slices.Contains(c.Network.Names(), name)
	})
}

// leavingFolders has each config folder of the leaving networks once.
func (u *removal) leavingFolders() (folders []*plan.Folder) {
	for _, w := range u.leaving {
		folders = addFolder(folders, w.conf)
	}
	return folders
}

// findCallers lists the folders whose configs may call the programs: those of the leaving networks, those of
// the staying networks that use the programs, and the usual ones.
func (u *removal) findCallers() []*plan.Folder {
	folders := u.leavingFolders()
	for _, w := range u.staying {
		if slices.ContainsFunc(u.bins, w.uses) {
			folders = addFolder(folders, w.conf)
		}
	}
	for _, bin := range u.bins {
		for _, dir := range u.plan.Node.UsualConfDirs(bin.Path) {
			folders = addFolder(folders, u.plan.Folder(dir))
		}
	}
	return folders
}

func addFolder(folders []*plan.Folder, folder *plan.Folder) []*plan.Folder {
	if slices.ContainsFunc(folders, folder.Is) {
		return folders
	}
	return append(folders, folder)
}

// configsInSight lists the configs that may name a folder of the plugin's state.
func (u *removal) configsInSight() (configs []config.Installed) {
	for _, folder := range u.callers {
		configs = append(configs, config.In(folder)...)
	}
	return configs
}
