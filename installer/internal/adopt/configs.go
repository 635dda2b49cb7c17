package adopt

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontrail/cni/installer/internal/config"
	"github.com/opencontrail/cni/installer/internal/disk"
	"github.com/opencontrail/cni/installer/internal/node"
	"github.com/opencontrail/cni/installer/internal/plan"
	"github.com/opencontrail/cni/internal/confdir"
	"github.com/opencontrail/cni/internal/netconf"
)

// unmarked are the plugins whose entries in a chain got no "added-by" key.
var unmarked = []string{"portmap", "bandwidth", "tuning", "firewall", "sbr", "vrf"}

func adoptConfigs(conf, bin *plan.Folder, chain []string) {
	for _, kept := range conf.Names() {
		if name, ok := strings.CutSuffix(kept, plan.DisplacedExt); ok && confdir.IsConfigName(name) {
			adoptCopy(conf, name, kept)
		}
	}
	for _, c := range config.In(conf) {
		if c.Network == nil || c.IsIstiosCopy() || filepath.Ext(c.Name) == ".json" {
			continue
		}
		sites := config.Kept(conf, node.Stem(c.Name))
		c.Network.Chain = chainOf(c.Network, sites, chain)
		if wasWrittenByUs(c, sites, bin) {
			listed := conf.Listed.Network(node.Stem(c.Name))
			listed.BinDirs = append(listed.BinDirs, bin.Path)
			c.Network.ListIn(listed)
		}
	}
}

// chainOf picks the entries that are exactly what --chain wrote, and that the site's config did not have.
func chainOf(network *config.Network, sites []config.Installed, chain []string) (ours []config.Object) {
	for _, entry := range network.After() {
		marked := config.Object{"type": entry["type"], "added-by": []byte(`"opencontrail-installer"`)}
		mayLackMark := slices.Contains(unmarked, entry.Type()) || slices.Contains(chain, entry.Type())
		written := entry.Equal(marked) || mayLackMark && entry.Equal(config.ChainEntry(entry.Type()))
		hadIt := func(site config.Installed) bool { return slices.ContainsFunc(site.Plugins, entry.Equal) }
		if written && !slices.ContainsFunc(sites, hadIt) {
			ours = append(ours, entry)
		}
	}
	return ours
}

func wasWrittenByUs(c config.Installed, sites []config.Installed, bin *plan.Folder) bool {
	isCopy := func(site config.Installed) bool { return bytes.Equal(site.Data, c.Data) }
	// A config that was written over the site's has left a copy of that.
	servedTheSites := bin.Look(netconf.Type).IsOtherProgram() || bin.Has(netconf.Type+plan.OfficialExt)
	if c.Symlink || slices.ContainsFunc(sites, isCopy) || servedTheSites && len(sites) == 0 {
		return false
	}
	// Earlier releases indented by two spaces. Once others have added entries, the layout may be theirs.
	var indented bytes.Buffer
	text := disk.PlainText(c.Data)
	return c.IsShared() || json.Indent(&indented, text, "", "  ") == nil && bytes.Equal(indented.Bytes(), text)
}
