package uninstall

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontrail/cni/installer/internal/config"
	"github.com/opencontrail/cni/installer/internal/node"
	"github.com/opencontrail/cni/installer/internal/plan"
	"github.com/opencontrail/cni/installer/internal/source"
	"github.com/opencontrail/cni/internal/confdir"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/runtimeconf"
)

// planDriver removes podman's driver and its portmap, also from a folder where podman no longer looks first.
func (r *Request) planDriver(p *plan.Plan) (*plan.Plan, error) {
	dirs := []*plan.Folder{p.Folder(p.Node.BinDir)}
	for _, folder := range p.ListedFolders() {
		if folder.Listed.Podman && r.Node.BinDir == "" {
			dirs = addFolder(dirs, folder)
		}
	}
	removes := false
	for _, dir := range dirs {
		if isOurs(dir, netconf.Type) {
			dir.Remove(netconf.Type, "our driver")
			removes = true
		} else if dir.Has(netconf.Type) {
			p.Warnf("%s stays, because this installer did not place it", dir.Join(netconf.Type))
		}
		dir.Forget(netconf.Type)
		if dir.Listed.Placed[source.Portmap] != nil {
			dir.Withdraw(source.Portmap)
		}
	}
	if removes {
		objections, err := findDriverUses(p)
		if err := r.guard(p, objections, err); err != nil {
			return nil, err
		}
		planTokens(p, nil)
	}
	return p, p.Finish()
}

// warnOfDriver is for an uninstall in another role, which leaves podman alone.
func warnOfDriver(p *plan.Plan) {
	path, err := p.Node.DriverDir()
	if err != nil || !p.Node.HasPlugin(path) {
		return
	}
	dir := p.Folder(path)
	if driver, _ := dir.Peek(netconf.Type); driver.IsBuild() {
		p.Warnf("podman's driver in %s stays; uninstall --role podman removes it", dir.Dir)
	}
}

// findDriverUses describes podman's networks of ours, their containers, and the pending
// deletes, which may have outlasted their network.
func findDriverUses(p *plan.Plan) ([]string, error) {
	podman, err := runtimeconf.FindPodman(p.Node.View)
	if err != nil {
		return nil, err
	}
	var found, names []string
	var configs []config.Installed
	for _, c := range config.In(p.Folder(podman.NetworkDir)) {
		network, ours := confdir.ParsePodman(c.Data)
		if !ours || filepath.Ext(c.Name) != ".json" {
			continue
		}
		found = append(found, fmt.Sprintf("podman's network %s uses it; run podman network rm", strings.TrimSuffix(c.Name, ".json")))
		names = append(names, network.Name)
		entry := config.ChainEntry(netconf.Type)
		entry["contrail"] = network.Options
		configs = append(configs, config.Installed{Plugins: []config.Object{entry}})
	}
	// With a CNI plugin on the node, whatever is on another network is that one's to remove.
	hasCNI := p.Node.HasPlugin(node.UsualBinDir) || slices.ContainsFunc(p.ListedFolders(), func(f *plan.Folder) bool {
		return !f.Listed.Podman && f.Listed.Placed[netconf.Type] != nil
	})
	uses, err := findUses(p.Node, configs, func(network string) bool { return !hasCNI || slices.Contains(names, network) })
	return append(found, uses...), err
}
