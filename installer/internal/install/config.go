package install

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/opencontrail/cni/installer/internal/config"
	"github.com/opencontrail/cni/installer/internal/disk"
	"github.com/opencontrail/cni/installer/internal/node"
)

// planConfig writes ours before it moves any other, so the node always has one.
func (i *installation) planConfig(want *config.Rendered) error {
	own, others := i.split()
	merged, content := i.merge(own, want)
	name, twin := i.node.Stem+node.ConfExt, i.node.Stem+node.ConflistExt
	if merged.IsList {
		name, twin = twin, name
	}
	if other, found := named(others, name); found {
		return fmt.Errorf("%s belongs to the plugin %q; choose another --conf-name", other.Path, other.Plugins[0].Type())
	}
	changes := content.Differs(i.conf.Look(name)) != ""
	displaces := i.setup.Displace && slices.ContainsFunc(others, func(c config.Installed) bool { return c.Name < name && !c.IsIstiosCopy() })
	if changes || displaces {
		if err := i.checkCanRun(name, content.Data); err != nil {
			return err
		}
	}
	if changes || displaces || i.changesSecrets() {
		if err := i.checkServers(content.Data); err != nil {
			return err
		}
	}

	current, _ := named(own, name)
	if changes {
		i.keepIfSites(current)
	}
	i.conf.Ensure(name, content, twin)
	i.conf.RemoveTemp(twin)
	held := i.planEarlierNames(own, name)

	listed := i.conf.Listed.Network(i.node.Stem)
	listed.Settings, listed.Chain, listed.Sites, listed.Held = nil, nil, nil, nil
	if changes || current.Listed {
		merged.ListIn(listed)
	}
	for _, c := range held {
		listed.Held = append(listed.Held, c.Name)
		if c.Listed && c.Name == twin {
			c.Network.ListIn(listed)
		}
	}

	outranking := i.planOutranking(others, name, merged)
	i.review(own, outranking, want, merged)
	return nil
}

// split returns our network's configs, the most recent name last, and all the others.
// A DaemonSet has one network, so what it installed under another name counts too.
func (i *installation) split() (own, others []config.Installed) {
	present, rest := config.Split(i.configs, i.node.Stem)
	for _, c := range rest {
		if i.node.InDaemonSet && c.Listed && i.conf.Listed.Networks[node.Stem(c.Name)].DaemonSet {
			own = append(own, c)
		} else {
			others = append(others, c)
		}
	}
	return append(own, present...), others
}

// planEarlierNames removes our configs of any other name. It returns those that
// stay because Multus names them, since no pod could start without them.
func (i *installation) planEarlierNames(own []config.Installed, name string) (held []config.Installed) {
	for _, c := range own {
		switch {
		case c.Name == name:
		case i.isNamedByMultus(c.Name):
			held = append(held, c)
		default:
			i.keepIfSites(c)
			i.conf.Remove(c.Name, "superseded by "+name)
		}
	}
	return held
}

func named(configs []config.Installed, name string) (config.Installed, bool) {
	at := slices.IndexFunc(configs, func(c config.Installed) bool { return c.Name == name })
	if at < 0 {
		return config.Installed{}, false
	}
	return configs[at], true
}

// merge returns what the node's config is to be. A file that others have added to keeps its mode. While our
// part of it is right it also keeps its exact bytes, because their installers watch it too.
func (i *installation) merge(own []config.Installed, want *config.Rendered) (*config.Network, *disk.File) {
	var have config.Installed
	for _, c := range own { // of a .conf and a .conflist, it is the list that holds others' entries
		if c.Network != nil {
			have = c
		}
	}
	merged := want.Network()
	if have.Network != nil {
		merged = have.Network.With(merged)
	}
	if !merged.IsList && i.staysAList(own) {
		merged = merged.AsList()
	}
	switch {
	case merged.Equal(want.Network()):
		return merged, disk.New(want.Data, disk.TextMode)
	case have.Network == nil:
		return merged, disk.New(merged.Data(), disk.TextMode)
	case merged.Equal(have.Network):
		return merged, disk.New(bytes.TrimPrefix(have.Data, disk.ByteOrderMark), i.conf.ModeOf(have.Name)) // libcni refuses one
	}
	return merged, disk.New(merged.Data(), i.conf.ModeOf(have.Name))
}

// staysAList reports whether a .conflist keeps that ending although a .conf would do. A rename would break a
// Multus that names the file, and Multus's own config may be missing just now, as when it restarts.
func (i *installation) staysAList(own []config.Installed) bool {
	conf, list := i.node.Stem+node.ConfExt, i.node.Stem+node.ConflistExt
	_, hasList := named(own, list)
	return i.isNamedByMultus(list) || hasList && !i.isNamedByMultus(conf)
}

// keepIfSites plans a copy of the site's config before it is overwritten or removed. If the site had both a
// .conf and a .conflist, uninstall puts back only the one that was displaced first.
func (i *installation) keepIfSites(c config.Installed) {
	if !c.IsSites() {
		return
	}
	i.conf.MarkAsSites(c.Name, i.conf.Look(c.Name))
	if i.conf.Kept(c.Name) == "" && len(config.Kept(i.conf, i.node.Stem)) > 0 {
		i.conf.KeepAside(c.Name)
	} else {
		i.conf.Keep(c.Name)
	}
}
