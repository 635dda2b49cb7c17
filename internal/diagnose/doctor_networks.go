package diagnose

import (
	"context"
	"fmt"
	"log/slog"
	"reflect"

	"github.com/opencontrail/cni/internal/confdir"
	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/netconf"
)

// checkOtherNetworks checks the node's other standalone networks, since a container may ask for any of them.
func (c *checkup) checkOtherNetworks(ctx context.Context, configs []confdir.File, checked confdir.File) {
	apiIsSilent := false
	for _, other := range configs {
		switch {
		case other.Path == checked.Path:
		case other.Podman && other.Err != nil:
			c.fail("config", other.Err, recreateNetwork)
		case other.Config == nil || !other.Standalone():
		case other.Err != nil:
			c.fail("config", other.Err, "correct the file, or "+reinstall)
		case !sameSite(other.Config, checked.Config):
			c.warn("config", fmt.Sprintf("the network %q has other servers or folders, which were not checked", other.Name),
				"run this again with --config "+other.Path)
		case !apiIsSilent:
			c.checkConfig(other)
			err := lookUpNetwork(ctx, other.Config)
			if err != nil {
				c.fail("config", fmt.Errorf("no container can start on the network %q: %w", other.Name, err), "")
			}
			apiIsSilent = fault.CodeOf(err) == fault.TryLater // it is waited for once
		}
	}
}

// sameSite reports whether what doctor finds of the node and the servers for one config holds for the other.
func sameSite(a, b *netconf.Config) bool {
	return a.VRouter == b.VRouter && a.Dir == b.Dir && a.StateDir == b.StateDir && b.Network != nil && reflect.DeepEqual(a.APIServer, b.APIServer)
}

func lookUpNetwork(ctx context.Context, config *netconf.Config) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	cluster := contrail.New(config, slog.New(slog.DiscardHandler))
	cluster.TokenDir = "" // doctor leaves no file
	return cluster.CheckAPI(ctx)
}
