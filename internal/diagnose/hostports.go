package diagnose

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/opencontrail/cni/internal/confdir"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/hostport"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/program"
	"github.com/opencontrail/cni/internal/runtimeconf"
)

// checkHostPorts only warns, since most pods have none.
func (c *checkup) checkHostPorts(ctx context.Context, i install, ours confdir.File) {
	const check, effect = "host ports", "a pod that has one cannot start: "
	const askTheNode = "to check it, run the installed opencontrail doctor on the node itself"
	runtime := i.Runtime
	if runtime.Name == runtimeconf.CRIO && !ours.Standalone() {
		c.warn(check, "CRI-O maps them itself and tells no plugin, so they serve only the node itself", "use a Service, or hostNetwork")
		return
	}
	if ours.Node != nil && ours.Node.Path != ours.Path {
		ours = *ours.Node
	}
	declared, chained := ours.PortMappings()
	if !declared && !ours.Podman {
		declare := fmt.Sprintf(`add "capabilities": {%q: true} to this plugin's entry there`, netconf.PortMappings)
		if chained == nil {
			c.warn(check, "the runtime ignores them, since "+ours.Path+" does not ask for them", declare)
		} else if !chained.MasqueradesAll() {
			c.warn(check, "they serve only the node itself, since "+ours.Path+" gives them to portmap alone, without masqAll", declare)
		}
		return
	}
	plugin := program.Find("/", runtime.BinDirs, netconf.Type)
	if ours.Podman {
		plugin = podmanDriver()
	}
	dirs := hostport.SearchDirs(plugin, runtime.BinDirs)
	path := program.Find("/", dirs, hostport.Program)
	if path == "" && i.statusFile != "" {
		c.warn(check, hostport.Program+" was not checked: it is missing, or is a link out of this container's mounts", askTheNode)
		return
	}
	if path == "" {
		c.warn(check, effect+hostport.Program+" is missing from "+strings.Join(dirs, ", "), reinstall+", or name the folder with --bin-dir")
		return
	}
	switch _, err := program.Versions(ctx, "/", path); {
	case errors.Is(err, program.ErrCannotRunHere):
		c.warn(check, hostport.Program+" was not checked: "+err.Error(), askTheNode)
		return
	case err != nil:
		c.warn(check, fmt.Sprintf("%s%s does not work: %v", effect, path, err), reinstall)
		return
	}
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	switch backend, err := hostport.CheckNode(ctx, path, chained); {
	case errors.Is(err, hostport.ErrUnprivileged):
		c.pass(check, "%s is recent enough; iptables and nftables are checked only by root on the node itself", path)
	case err != nil:
		c.warn(check, effect+err.Error(), fault.AdviceOf(err))
	default:
		c.pass(check, "%s maps them with %s", path, backend)
	}
}
