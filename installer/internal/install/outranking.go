package install

import (
	"strings"

	"github.com/opencontrail/cni/installer/internal/config"
)

// planOutranking deals with the configs that sort before ours, and returns those that it displaces.
func (i *installation) planOutranking(others []config.Installed, name string, ours *config.Network) (displaced []config.Installed) {
	var outranking []config.Installed
	var paths []string
	for _, c := range others {
		switch {
		case c.Name > name:
		case c.IsIstiosCopy(): // without it, pods would start outside the mesh
			if c.Network.Checksum() != ours.Checksum() {
				i.plan.Warnf("the runtime will use %s, Istio's copy of our config, which has other settings until Istio renews it", c.Path)
			}
		case i.setup.Displace:
			i.conf.Displace(c.Name)
			displaced = append(displaced, c)
		default:
			outranking = append(outranking, c)
			paths = append(paths, c.Path)
		}
	}
	switch {
	case len(outranking) == 0:
	case ours.IsStandalone(): // podman and Nomad pick a network by its name
	case !outranking[0].IsMeta() || !outranking[0].IsAnotherPlugins():
		i.plan.Warnf("the runtime will use %s, not %s; outranking ours: %s; see --conf-name and --displace",
			outranking[0].Name, name, strings.Join(paths, ", "))
	case outranking[0].HasOutdatedCopyOf(ours):
		i.plan.Warnf("pods get the delegate inside %s, which has other settings than our config; restart Multus so that it copies ours again, or edit the delegate", paths[0])
	}
	return displaced
}
