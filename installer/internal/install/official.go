package install

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/opencontrail/cni/installer/internal/config"
	"github.com/opencontrail/cni/installer/internal/node"
	"github.com/opencontrail/cni/internal/netconf"
)

// planBesideSiteConfigs stands in for planConfig under --replace-official. One
// of ours could outrank or overwrite the site's, and lose its settings. But on
// a node that joined after the official installer was stopped, there is none.
func (i *installation) planBesideSiteConfigs(want *config.Rendered) error {
	if i.lacksNetwork() {
		i.plan.Warnf("%s has no config for the cluster, so it gets ours; see that the settings match the site's, such as --vrouter-port", i.conf.Dir)
		return i.planConfig(want)
	}
	if err := i.checkSiteConfigs(); err != nil {
		return err
	}
	if inUse := i.configInUse(); i.changesSecrets() && bytes.Contains(inUse.Data, []byte(node.SecretsDir)) {
		if err := i.checkServers(inUse.Data); err != nil {
			return err
		}
	}
	own, others := config.Split(i.configs, i.node.Stem)
	isAsWanted := slices.ContainsFunc(own, func(c config.Installed) bool {
		return c.Network != nil && c.Network.With(want.Network()).Equal(c.Network)
	})
	switch {
	case isAsWanted:
	case !slices.ContainsFunc(i.configs, config.Installed.ServesCluster):
		i.plan.Warnf("no config in %s is seen to call %s for the cluster, and --replace-official writes none over a file or beside a link that it cannot follow; drop that flag to get ours", i.conf.Dir, netconf.OfficialType)
	case len(i.setup.Network.Given()) > 0 || len(i.setup.Network.Chain) > 0:
		i.plan.Warnf("--replace-official changes no config, so the config's settings have no effect on this node; edit its file, or drop that flag")
	}
	if len(own) > 0 && own[0].Network != nil && !slices.ContainsFunc(others, config.Installed.ServesCluster) {
		i.planOutranking(others, own[0].Name, own[0].Network)
	}
	return nil
}

// checkSiteConfigs keeps the official plugin in place while one of its configs has a
// value that ours refuses, since no pod could start afterwards.
func (i *installation) checkSiteConfigs() error {
	if !i.bin.Look(netconf.OfficialType).IsOtherProgram() {
		return nil
	}
	for _, c := range i.configs {
		_, err := netconf.ParseFile(c.Data)
		if _, bad := errors.AsType[*netconf.KeyError](err); bad && c.Calls(netconf.OfficialType) {
			return fmt.Errorf("%s: %w; correct it first, or no pod could start after --replace-official", c.Path, err)
		}
	}
	return nil
}

// lacksNetwork reports whether none of the configs can be the cluster's, and
// ours would overwrite none. A link that leads out of sight may be anything.
func (i *installation) lacksNetwork() bool {
	own, _ := config.Split(i.configs, i.node.Stem)
	hasContent := func(c config.Installed) bool { return len(c.Data) > 0 }
	mayServe := func(c config.Installed) bool { return c.ServesCluster() || c.Symlink && !hasContent(c) }
	return !slices.ContainsFunc(own, hasContent) && !slices.ContainsFunc(i.configs, mayServe)
}
