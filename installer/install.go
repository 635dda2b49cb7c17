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
	ReplaceOfficial bool         `group:"Node" help:"Take the name contrail-k8s-cni from the official binary, keep that for uninstall, and leave the node's config in force."`
	Sources         sources      `embed:"" group:"Sources"`
	Network         networkFlags `embed:"" group:"Config"`
	Secrets         secretFlags  `embed:"" group:"Config"`
	Manager         managerFlags `embed:"" group:"Master"`
}

func (s *setup) plan(n *node) (*plan, error) {
	if s.Node.Role == rolePodman {
		return s.planDriver(n)
	}
	if s.Displace && s.ReplaceOfficial {
		return nil, errors.New("--displace and --replace-official cannot be used together: the site's config must stay in force")
	}
	if err := s.Sources.check(); err != nil {
		return nil, err
	}
	// Settings are checked before anything is downloaded.
	settings := s.Network.given()
	secrets, err := s.Secrets.load(settings, s.Node.ConfDir)
	if err != nil {
		return nil, err
	}
	config, err := s.Network.render(s.Node.ConfName, settings)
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

	if err := checkExecutable(n.binDir); err != nil {
		return nil, err
	}
	if err := s.Sources.planShared(p, n); err != nil {
		return nil, err
	}
	if err := s.planPlugin(p, n); err != nil {
		return nil, err
	}
	if err := planFolderListing(p, n); err != nil {
		return nil, err
	}
	if err := s.planSecrets(p, n, secrets, config); err != nil {
		return nil, err
	}
	if master != nil {
		if err := master.plan(p, n); err != nil {
			return nil, err
		}
	}
	if s.ReplaceOfficial {
		return p, s.planBesideSiteConfigs(p, n, config)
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
	// kube-manager reads only the network attachments of the official type, so
	// that name has to be served even where nothing is replaced.
	switch {
	case !s.ReplaceOfficial && official == nil && n.hasReadOnlyBinDir():
		// The plugin may have come with the node's image, and the default network needs no more.
		p.warnf("%s is missing and its folder is read-only, so network attachments of that type will fail", n.official())
	case s.ReplaceOfficial, official == nil, official.isOurs(), official.isStartOf(plugin):
		paths = append(paths, n.official())
	case !official.foreign():
		p.warnf("%s is not a whole program, and stays in case its installer is still copying it; if none is, remove it", n.official())
	}
	for _, path := range paths {
		if err := s.planKeep(p, path); err != nil {
			return err
		}
		if err := p.ensure(path, plugin); err != nil {
			return err
		}
	}
	return nil
}
