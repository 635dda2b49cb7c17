package main

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontrail/cni/internal/netconf"
)

// planConfig writes ours before it moves any other, so the node always has one.
func (s *setup) planConfig(p *plan, n *node, want *renderedConfig) error {
	configs, err := n.configs()
	if err != nil {
		return err
	}
	own, others := n.split(configs)
	kept := n.keptConfigs()
	var sites []installedConfig
	if len(kept) == 0 {
		if sites, err = n.sitesOwn(own); err != nil {
			return err
		}
	}
	displaced := slices.Concat(kept, sites)

	merged, content := mergeConfig(own, displaced, want)
	path, twin := n.conf(confExt), n.conf(conflistExt)
	if merged.list {
		path, twin = twin, path
	}
	if at := slices.IndexFunc(others, func(c installedConfig) bool { return c.path == path }); at >= 0 {
		return fmt.Errorf("%s belongs to the plugin %q; choose another --conf-name", path, others[at].plugins[0].text("type"))
	}
	if err := p.ensure(path, content); err != nil {
		return err
	}
	if slices.ContainsFunc(own, func(c installedConfig) bool { return c.path == twin }) {
		p.remove(twin, "superseded by "+filepath.Base(path))
	} else {
		p.removeTemp(twin)
	}
	if err := planKeepConfigs(p, n, own, sites, len(kept) > 0); err != nil {
		return err
	}
	if err := planKeepCallers(p, n, others); err != nil {
		return err
	}
	outranking, err := s.planOutranking(p, others, path, merged)
	if err != nil {
		return err
	}
	p.warnOfBadLines(configs)
	s.reviewChain(p, n, own, merged)
	s.reviewVersion(p, n, want, merged)
	s.reviewAPIServer(p, slices.Concat(displaced, outranking))
	unchanged := slices.DeleteFunc(slices.Clone(own), func(c installedConfig) bool { return !c.kept })
	s.reviewSettings(p, slices.Concat(sites, unchanged, outranking), want)
	reviewEntries(p, outranking, merged)
	return nil
}

// planKeepConfigs copies those of the site's configs that the plan overwrites.
func planKeepConfigs(p *plan, n *node, own, sites []installedConfig, haveKept bool) error {
	var errs []error
	for _, site := range sites {
		// Once the plugin is ours, nothing may show any more that the config was not.
		if p.touches(site.path) || p.touches(keptPlugin(n.plugin())) {
			errs = append(errs, p.keepFirst(site.path, site.path+displacedExt))
		}
	}
	for _, config := range own {
		if haveKept && config.handWritten() && p.touches(config.path) {
			errs = append(errs, p.keepLater(config.path, config.path))
		}
	}
	return errors.Join(errs...)
}

// planKeepCallers copies the other configs that call the site's plugin, when
// that is first displaced. Only the copy shows later that they are the site's.
func planKeepCallers(p *plan, n *node, others []installedConfig) error {
	if kept := n.plugin() + displacedExt; exists(kept) || !p.touches(kept) {
		return nil
	}
	elsewhere, _, err := n.configsElsewhere()
	for _, config := range slices.Concat(others, elsewhere) {
		if config.network != nil && !config.isIstiosCopy() {
			err = errors.Join(err, p.keep(config.path))
		}
	}
	return err
}

// sitesOwn picks the configs that we did not write: all of them if the plugin
// that they call is the site's, or was until --replace-official, or is not here.
func (n *node) sitesOwn(own []installedConfig) ([]installedConfig, error) {
	plugin, err := inspect(n.plugin())
	if plugin.foreign() || exists(n.plugin()+officialExt) {
		return own, err
	}
	return slices.DeleteFunc(slices.Clone(own), func(c installedConfig) bool {
		return !c.handWritten() && (c.network == nil || !n.lacksOurPlugin())
	}), err
}

// mergeConfig returns what the node's config is to be. A file that others have
// added to keeps its mode, and its very bytes while our part is right: their
// installers watch it too.
func mergeConfig(own, displaced []installedConfig, want *renderedConfig) (*network, *file) {
	var sites []object
	for _, config := range displaced {
		sites = append(sites, config.plugins...)
	}
	wanted, content := parseNetwork(want.data), &file{data: want.data, mode: textMode}
	// Of a .conf and a .conflist, it is the list that holds others' entries.
	for _, have := range slices.Backward(own) {
		if have.network == nil {
			continue
		}
		merged := have.network.with(wanted, sites)
		if merged.equal(wanted) {
			break
		}
		content.data = merged.data()
		if merged.equal(have.network) {
			content.data = bytes.TrimPrefix(have.data, byteOrderMark) // libcni refuses one
		}
		content.mode = modeToKeep(have.path)
		return merged, content
	}
	return wanted, content
}

// planOutranking deals with the configs that sort before ours, and returns
// those that it displaces.
func (s *setup) planOutranking(p *plan, others []installedConfig, path string, ours *network) (displaced []installedConfig, err error) {
	var outranking []string
	advice := "see --conf-name and --displace"
	for _, config := range others {
		switch {
		case config.path > path:
		case config.isIstiosCopy(): // without it, pods would start outside the mesh
			if !config.network.settings().equal(ours.settings()) {
				p.warnf("the runtime will use %s, Istio's copy of our config, which has other settings until Istio renews it", config.path)
			}
		case s.Displace:
			err = errors.Join(err, p.displace(config.path))
			displaced = append(displaced, config)
		default:
			if config.isMeta() && config.foreign() && len(outranking) == 0 {
				advice = "that order is right for a meta-plugin that hands pods to ours"
				reviewDelegates(p, config, ours)
			}
			outranking = append(outranking, config.path)
		}
	}
	if len(outranking) > 0 {
		p.warnf("the runtime will use %s, not %s; outranking ours: %s; %s",
			filepath.Base(outranking[0]), filepath.Base(path), strings.Join(outranking, ", "), advice)
	}
	return displaced, err
}

// planBesideSiteConfigs stands in for planConfig under --replace-official. One
// of ours could outrank or overwrite the site's, and lose its settings. But on
// a node that joined after the official installer was stopped, there is none.
func (s *setup) planBesideSiteConfigs(p *plan, n *node, want *renderedConfig) error {
	configs, err := n.configs()
	if err != nil {
		return err
	}
	if n.lacksNetwork(configs) {
		p.warnf("%s has no config for the cluster, so it gets ours; see that the settings match the site's, such as --vrouter-port", n.confDir)
		return s.planConfig(p, n, want)
	}
	if err := checkSiteConfigs(n, configs); err != nil {
		return err
	}
	p.warnOfBadLines(configs)
	own, others := n.split(configs)
	asWanted := func(c installedConfig) bool {
		return c.network != nil && c.network.with(parseNetwork(want.data), nil).equal(c.network)
	}
	switch {
	case !slices.ContainsFunc(configs, installedConfig.servesCluster) && !slices.ContainsFunc(own, asWanted):
		p.warnf("no config in %s is seen to call %s for the cluster, and --replace-official writes none over a file or beside a link that it cannot follow; drop that flag to get ours", n.confDir, netconf.OfficialType)
	case (len(s.Network.given()) > 0 || len(s.Network.Chain) > 0) && !slices.ContainsFunc(own, asWanted):
		p.warnf("--replace-official changes no config, so the config's settings have no effect on this node; edit its file, or drop that flag")
	}
	if len(own) > 0 && own[0].network != nil && !slices.ContainsFunc(others, installedConfig.servesCluster) {
		_, err = s.planOutranking(p, others, own[0].path, own[0].network)
	}
	return err
}

// checkSiteConfigs keeps the official plugin in place while one of its configs has a
// value that ours refuses, since no pod could start afterwards.
func checkSiteConfigs(n *node, configs []installedConfig) error {
	official, err := inspect(n.official())
	if err != nil || !official.foreign() {
		return err
	}
	for _, config := range configs {
		_, err := netconf.ParseFile(config.data)
		if _, bad := errors.AsType[*netconf.KeyError](err); bad && config.calls(netconf.OfficialType) {
			return fmt.Errorf("%s: %w; correct it first, or no pod could start after --replace-official", config.path, err)
		}
	}
	return nil
}

// lacksNetwork reports whether none of the configs can be the cluster's, and
// ours would overwrite none. A link that leads out of sight may be anything.
func (n *node) lacksNetwork(configs []installedConfig) bool {
	return !slices.ContainsFunc(configs, func(c installedConfig) bool {
		return c.servesCluster() || c.symlink && len(c.data) == 0 || n.isOurName(c.path) && len(c.data) > 0 && !c.foreign()
	})
}
