package install

import (
	"context"
	"fmt"
	"slices"

	"github.com/opencontrail/cni/installer/internal/config"
	"github.com/opencontrail/cni/installer/internal/node"
	"github.com/opencontrail/cni/installer/internal/plan"
	"github.com/opencontrail/cni/internal/preflight"
	"github.com/opencontrail/cni/internal/runtimeconf"
)

// Check says whether a pod can start on the node as it is now, and whether it would get the installed plugin
// and config.
func (s *Setup) Check(n *node.Node) []preflight.Finding {
	if n.Role == node.RolePodman {
		return nil
	}
	p, err := plan.New(n)
	if err != nil {
		return []preflight.Finding{preflight.Unfinished(err)}
	}
	i := s.newInstallation(p)
	ours := i.configInUse()
	if s.isStandalone() {
		return i.withOurFolders().CheckConfig(context.Background(), i.conf.OnNode(ours.Name), ours.Data, nil)
	}
	if wrong := i.wrongFolders(); len(wrong) > 0 {
		if n.InDaemonSet || s.verifying {
			return wrong
		}
		return nil // the operator has chosen, and checkFolders has warned
	}
	pods := i.withItsRuntime().CheckPods(context.Background(), i.conf.OnNode(ours.Name))
	return slices.Concat(i.checkRuntimeIsKnown(), i.checkHeld(), pods)
}

// configInUse is ours or, under --replace-official, the site's.
func (i *installation) configInUse() config.Installed {
	if first, found := i.firstForCluster(); found && i.setup.ReplaceOfficial {
		return first
	}
	if own, _ := i.split(); len(own) > 0 {
		return own[len(own)-1]
	}
	return config.Installed{Name: i.setup.Node.ConfName}
}

func (i *installation) firstForCluster() (config.Installed, bool) {
	for _, c := range i.configs {
		if c.ServesCluster() && !c.IsMeta() {
			return c, true
		}
	}
	return config.Installed{}, false
}

// withOurFolders describes the node as if its runtime used the folders that we install in.
func (i *installation) withOurFolders() preflight.Node {
	return preflight.Node{Root: i.node.View, Runtime: runtimeconf.Runtime{ConfDir: i.conf.Path, BinDirs: []string{i.bin.Path}}}
}

// withItsRuntime describes the node with the runtime that was found on it. If none was, it is withOurFolders.
func (i *installation) withItsRuntime() preflight.Node {
	if i.node.Runtime.Name == "" {
		return i.withOurFolders()
	}
	return preflight.Node{Root: i.node.View, Runtime: i.node.Runtime}
}

// checkCanRun keeps a config that cannot run off the node. It would take the place
// of one that can, or else make the node Ready for pods that then fail.
func (i *installation) checkCanRun(name string, data []byte) error {
	target := i.withItsRuntime()
	coming := i.bin.Written() // the programs that are in place by the time the config is
	switch {
	case len(i.wrongFolders()) == 0:
	case len(i.configs) == 0 || !i.node.Same(i.conf.Path, target.Runtime.ConfDir):
		target = i.withOurFolders() // it can cost no pod its network, and the runtime may yet be pointed here
	case !i.node.IsAmong(i.bin.Path, target.Runtime.BinDirs):
		coming = nil // the runtime will not find them
	}
	if err := preflight.Err(target.CheckConfig(context.Background(), i.conf.OnNode(name), data, coming)); err != nil {
		return plan.Blocked{Reason: fmt.Errorf("no pod could start with %s as it would be, so nothing is changed: %w", name, err)}
	}
	return nil
}
