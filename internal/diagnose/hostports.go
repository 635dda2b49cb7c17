package diagnose

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/opencontrail/cni/internal/confdir"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/hostport"
	"github.com/opencontrail/cni/internal/netconf"
)

// checkHostPorts only warns, since most pods have none.
func (c *checkup) checkHostPorts(ctx context.Context, binDir string, ours confdir.File) {
	const check, effect = "host ports", "a pod that has one cannot start: "
	if confdir.FindRuntime().Name == "CRI-O" {
		c.warn(check, "CRI-O maps them itself and tells no plugin, so they serve only the node itself", "use a Service, or hostNetwork")
		return
	}
	if ours.Node != nil && ours.Node.Path != ours.Path {
		ours = *ours.Node
	}
	declared, chained := ours.PortMappings()
	if !declared {
		declare := fmt.Sprintf(`add "capabilities": {%q: true} to this plugin's entry there`, netconf.PortMappings)
		if chained == nil {
			c.warn(check, "the runtime ignores them, since "+ours.Path+" does not ask for them", declare)
		} else if !chained.MasqueradesAll() {
			c.warn(check, "they serve only the node itself, since "+ours.Path+" gives them to portmap alone, without masqAll", declare)
		}
		return
	}
	path, _ := filepath.Abs(filepath.Join(binDir, hostport.Program))
	if _, err := os.Stat(path); err != nil {
		c.warn(check, effect+path+" is missing", reinstall+", or name the folder with --bin-dir")
		return
	}
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	switch backend, err := hostport.CheckNode(ctx, path, chained); {
	case errors.Is(err, hostport.ErrUnprivileged):
		c.pass(check, "%s knows masqAll; iptables and nftables are checked only by root on the node itself", path)
	case err != nil:
		c.warn(check, effect+err.Error(), fault.AdviceOf(err))
	default:
		c.pass(check, "%s maps them with %s", path, backend)
	}
}
