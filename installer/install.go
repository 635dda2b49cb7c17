package main

import "errors"

type installCmd struct {
	runFlags
	setup
}

func (*installCmd) Help() string {
	return "Binaries are written first and the config last, each in one atomic step, and only if it differs. " +
		"With --apiserver the config suits every Contrail release; without it, 4.0 and later."
}

func (c *installCmd) Run() error { return c.run(c.Node, c.plan) }

// setup describes an installed node. Install brings it about and verify checks it.
type setup struct {
	Node            nodeFlags    `embed:"" group:"Node"`
	Displace        bool         `group:"Node" help:"Rename configs that sort before ours to NAME.displaced. Uninstall puts them back."`
	ReplaceOfficial bool         `group:"Node" help:"Also install as contrail-k8s-cni, keep the official binary for uninstall, and write no config."`
	Sources         sources      `embed:"" group:"Sources"`
	Network         networkFlags `embed:"" group:"Config"`
	Manager         managerFlags `embed:"" group:"Master"`
}

func (s *setup) plan(n *node) (*plan, error) {
	if s.Displace && s.ReplaceOfficial {
		return nil, errors.New("--displace and --replace-official cannot be used together: the site's config must stay in force")
	}
	if err := s.Sources.check(); err != nil {
		return nil, err
	}
	// Settings are checked before anything is downloaded.
	config, err := s.Network.render(s.Node.ConfName)
	if err != nil {
		return nil, err
	}
	p := new(plan)
	var master *masterFiles
	if n.masterDir != "" {
		if master, err = s.Manager.render(config); err != nil {
			return nil, err
		}
	}

	if err := s.Sources.planLoopback(p, n); err != nil {
		return nil, err
	}
	if err := s.planPlugin(p, n); err != nil {
		return nil, err
	}
	if master != nil {
		if err := master.plan(p, n); err != nil {
			return nil, err
		}
	}
	if s.ReplaceOfficial {
		return p, s.reviewSiteConfigs(p, n)
	}
	return p, s.planConfig(p, n, config)
}

func (s *setup) planPlugin(p *plan, n *node) error {
	plugin, err := s.Sources.plugin(n)
	if err != nil {
		return err
	}
	official, err := inspect(n.official())
	if err != nil {
		return err
	}
	paths := []string{n.plugin()}
	// An upgrade covers both names even if it forgets the flag.
	if s.ReplaceOfficial || official.isOurs() {
		paths = append(paths, n.official())
	}
	for _, path := range paths {
		if s.ReplaceOfficial {
			if err := planKeep(p, path); err != nil {
				return err
			}
		}
		if err := p.ensure(path, plugin); err != nil {
			return err
		}
	}
	return nil
}
