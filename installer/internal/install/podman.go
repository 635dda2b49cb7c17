package install

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/opencontrail/cni/installer/internal/node"
	"github.com/opencontrail/cni/installer/internal/plan"
	"github.com/opencontrail/cni/installer/internal/source"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/runtimeconf"
)

// planDriver places the plugin as a netavark driver, with portmap beside it, and no config: podman keeps the networks.
func (s *Setup) planDriver(n *node.Node) (*plan.Plan, error) {
	if len(s.Network.Given()) > 0 || len(s.Network.Chain) > 0 || s.Secrets != (SecretFlags{}) || s.Displace || s.ReplaceOfficial {
		return nil, errors.New("--role podman writes no config; give the settings to podman network create, as -o KEY=VALUE")
	}
	p, err := plan.New(n)
	if err != nil {
		return nil, err
	}
	dir := p.Folder(n.BinDir)
	if err := errors.Join(s.Sources.Check(), node.CheckExecutable(dir.Dir)); err != nil {
		return nil, err
	}
	plugin, err := s.Sources.GetPlugin(dir.Join(netconf.Type))
	if err != nil {
		return nil, err
	}
	switch have, target := dir.Peek(netconf.Type); {
	case !have.IsOtherProgram():
		warnOfShadow(p, dir)
		dir.Place(netconf.Type, plugin)
		dir.Listed.Podman = true
		if err := s.planDriversPortmap(p, dir); err != nil {
			return nil, err
		}
	case plugin.Differs(target) != "": // the packages and make install place a symlink
		return nil, fmt.Errorf("%s is not this installer's; upgrade or remove whatever placed it", dir.Join(netconf.Type))
	}
	return p, p.Finish()
}

// planDriversPortmap goes on without one where it has none, since only --publish needs it.
func (s *Setup) planDriversPortmap(p *plan.Plan, dir *plan.Folder) error {
	portmap, err := s.Sources.GetPortmap()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		p.Warnf("there is no %s beside this program, so --publish needs one among the node's CNI plugins", source.Portmap)
	case err != nil:
		return fmt.Errorf("cannot get %s: %w", source.Portmap, err)
	default:
		dir.Replace(source.Portmap, portmap)
	}
	return nil
}

// warnOfShadow names the drivers that podman passes over for the one in ours.
func warnOfShadow(p *plan.Plan, ours *plan.Folder) {
	podman, _ := runtimeconf.FindPodman(p.Node.View) // with --bin-dir, install needs nothing of podman's
	isOurs := func(dir string) bool { return p.Node.Same(dir, ours.Path) }
	at := slices.IndexFunc(podman.PluginDirs, isOurs)
	if at < 0 {
		return
	}
	for _, dir := range podman.PluginDirs[at:] {
		if !isOurs(dir) && p.Node.HasPlugin(dir) {
			p.Warnf("%s hides the driver in %s, and that one's upgrades; uninstall --role podman removes it", ours.Join(netconf.Type), dir)
		}
	}
}
