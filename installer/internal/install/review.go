package install

import (
	"slices"
	"strings"

	"github.com/opencontrail/cni/installer/internal/config"
	"github.com/opencontrail/cni/installer/internal/disk"
	"github.com/opencontrail/cni/installer/internal/node"
	"github.com/opencontrail/cni/internal/netconf"
)

// review warns of whatever the user may not expect of the new config, which takes the place of the configs in
// own and in displaced.
func (i *installation) review(own, displaced []config.Installed, want *config.Rendered, merged *config.Network) {
	sites := slices.DeleteFunc(slices.Clone(own), func(c config.Installed) bool { return !c.IsSites() })
	i.reviewVersion(want, merged)
	for _, c := range own {
		i.reviewChain(c, merged)
	}
	for _, c := range slices.Concat(config.Kept(i.conf, i.node.Stem), sites, displaced) {
		i.reviewAPIServer(c, want)
	}
	for _, c := range slices.Concat(sites, displaced) {
		i.reviewSettings(c, want)
	}
	for _, c := range displaced {
		i.reviewEntries(c, merged)
	}
}

func (i *installation) reviewVersion(want *config.Rendered, merged *config.Network) {
	flags := &i.setup.Network
	for _, warning := range flags.ClassicWarnings(want, merged.Version()) {
		i.plan.Warnf("%s", warning)
	}
	if flags.CNIVersion != "" && flags.CNIVersion != merged.Version() {
		i.plan.Warnf("%s keeps cniVersion %s despite --cni-version, because a list needs 0.3.0 or later, and one that a mesh has made keeps the mesh's version",
			i.conf.Join(i.node.Stem+node.ConflistExt), merged.Version())
	}
}

// reviewChain warns of each entry that an earlier --chain wrote, and that the present one leaves out.
func (i *installation) reviewChain(old config.Installed, merged *config.Network) {
	if old.Network == nil {
		return
	}
	for _, entry := range old.Network.Chain {
		if !config.HasType(merged.Entries, entry.Type()) {
			i.plan.Warnf("%s loses its %s entry; to keep it, name it in --chain", old.Path, entry.Type())
		}
	}
}

func (i *installation) reviewAPIServer(c config.Installed, want *config.Rendered) {
	site, err := netconf.ParseFile(c.Data)
	if err == nil && len(site.APIServer.Addresses) > 0 && want.Given[config.APIServerKey] == "" {
		i.plan.Warnf("the site's %s named a config API and ours names none; Contrail 3 needs it, so there pass --apiserver %s",
			c.Name, strings.Join(site.APIServer.Addresses, ","))
	}
}

// reviewSettings names the settings in which ours would silently differ from a config that it takes over from.
func (i *installation) reviewSettings(c config.Installed, want *config.Rendered) {
	site, err := netconf.ParseFile(disk.PlainText(c.Data))
	if err != nil || strings.Join(site.Network, ":") != want.Settings["network"] {
		return
	}
	flags := config.FlagsToMatch(site, want)
	if site.Name != i.setup.Network.Name {
		flags = " --name " + site.Name + flags
	}
	if flags != "" {
		i.plan.Warnf("the site's %s had other settings than ours; to keep them, pass%s", c.Name, flags)
	}
}

// reviewEntries names what was chained to a Contrail config that ours displaces.
func (i *installation) reviewEntries(c config.Installed, ours *config.Network) {
	var lost []string
	for _, entry := range c.Plugins {
		if !config.IsContrailEntry(entry) && !slices.ContainsFunc(ours.Entries, entry.Equal) {
			lost = append(lost, entry.Type())
		}
	}
	if len(lost) > 0 && slices.ContainsFunc(c.Plugins, config.IsContrailEntry) {
		i.plan.Warnf("the site's %s had entries that ours lacks or has with other settings: %s; new pods go without them "+
			"until you name them in --chain, copy them to our list, or restart the installer that added them",
			c.Name, strings.Join(lost, ", "))
	}
}
