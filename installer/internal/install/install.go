// Package install plans what a node needs to have the plugin, and checks that pods can then start.
package install

import (
	"errors"

	"github.com/opencontrail/cni/installer/internal/adopt"
	"github.com/opencontrail/cni/installer/internal/config"
	"github.com/opencontrail/cni/installer/internal/master"
	"github.com/opencontrail/cni/installer/internal/node"
	"github.com/opencontrail/cni/installer/internal/plan"
	"github.com/opencontrail/cni/installer/internal/source"
)

// Setup describes an installed node. Install brings it about and verify checks it.
type Setup struct {
	Node            node.Flags   `embed:"" group:"Node"`
	Displace        bool         `group:"Node" help:"Rename configs that sort before ours to NAME.displaced. Uninstall puts them back."`
	ReplaceOfficial bool         `group:"Node" help:"Take the name contrail-k8s-cni from the official binary, keep that for uninstall, and leave the node's config in force."`
	Sources         source.Flags `embed:"" group:"Sources"`
	Network         config.Flags `embed:"" group:"Config"`
	Secrets         SecretFlags  `embed:"" group:"Config"`
	Manager         master.Flags `embed:"" group:"Master"`

	verifying   bool
	lastPortmap portmapProbe
	lastRefusal serverRefusal
}

// ForVerify forbids downloads and requests to Contrail. It also makes Check fail
// for a folder that the runtime does not read, of which install only warns.
func (s *Setup) ForVerify() {
	s.verifying = true
	s.Sources.Offline = true
}

func (s *Setup) isStandalone() bool { return s.Network.Given()["network"] != "" }

// Open finds the node's folders.
func (s *Setup) Open() (*node.Node, error) { return s.Node.Open(s.isStandalone()) }

// installation is one plan in the making.
type installation struct {
	setup     *Setup
	plan      *plan.Plan
	node      *node.Node
	bin, conf *plan.Folder
	configs   []config.Installed // those in conf
	secrets   map[string][]byte  // what is to be copied, by name
}

// Plan has the programs first and the config last.
func (s *Setup) Plan(n *node.Node) (*plan.Plan, error) {
	if n.Role == node.RolePodman {
		return s.planDriver(n)
	}
	if s.Displace && s.ReplaceOfficial {
		return nil, errors.New("--displace and --replace-official cannot be used together: the site's config must stay in force")
	}
	// Settings are checked before anything is downloaded.
	if err := s.Sources.Check(); err != nil {
		return nil, err
	}
	settings := s.Network.Given()
	secrets, err := s.Secrets.load(settings, n.ConfDir)
	if err != nil {
		return nil, err
	}
	want, err := s.Network.Render(s.Node.ConfName, settings)
	if err != nil {
		return nil, err
	}
	var manager *master.Files
	if n.Role == node.RoleMaster {
		if manager, err = s.Manager.Render(want); err != nil {
			return nil, err
		}
	}

	p, err := adopt.Start(n, s.Network.Chain)
	if err != nil {
		return nil, err
	}
	i := s.newInstallation(p)
	i.secrets = secrets
	if err := i.checkFolders(); err != nil {
		return nil, err
	}
	if err := i.planPrograms(); err != nil {
		return nil, err
	}
	if err := i.planSecrets(want); err != nil {
		return nil, err
	}
	if manager != nil {
		manager.Plan(p)
	}
	if err := i.planNetwork(want); err != nil {
		return nil, err
	}
	return p, p.Finish()
}

func (s *Setup) newInstallation(p *plan.Plan) *installation {
	conf := p.Folder(p.Node.ConfDir)
	return &installation{setup: s, plan: p, node: p.Node, bin: p.Folder(p.Node.BinDir), conf: conf, configs: config.In(conf)}
}

func (i *installation) planNetwork(want *config.Rendered) error {
	listed := i.conf.Listed.Network(i.node.Stem)
	if !i.node.IsAmong(i.bin.Path, listed.BinDirs) {
		listed.BinDirs = append(listed.BinDirs, i.bin.Path)
	}
	listed.DaemonSet = listed.DaemonSet || i.node.InDaemonSet
	config.WarnOfBadLines(i.plan, i.configs)
	if i.setup.ReplaceOfficial {
		return i.planBesideSiteConfigs(want)
	}
	return i.planConfig(want)
}
