package diagnose

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/opencontrail/cni/internal/confdir"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/program"
	"github.com/opencontrail/cni/internal/runtimeconf"
)

const (
	recreateNetwork = "remove the network with podman network rm, and create it again"
	placeDriver     = "install the package, or run opencontrail-installer install --role podman"
)

// podmanDriver returns the file that podman runs for our driver, or "".
func podmanDriver() string {
	podman, _ := runtimeconf.FindPodman("/") // checkDriver reports the error
	return program.Find("/", podman.PluginDirs, netconf.Type)
}

// checkDriver says nothing on a node where podman has no network of ours.
func (c *checkup) checkDriver(ctx context.Context, configs []confdir.File) {
	if !slices.ContainsFunc(configs, func(f confdir.File) bool { return f.Podman }) {
		return
	}
	podman, err := runtimeconf.FindPodman("/")
	if err != nil {
		c.fail("driver", err, "correct that file")
		return
	}
	path := podmanDriver()
	if path == "" {
		c.fail("driver", fmt.Errorf("podman finds no %s in %s", netconf.Type, strings.Join(podman.PluginDirs, ", ")), placeDriver)
		return
	}
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, path, "info")
	command.Env, command.WaitDelay = []string{}, time.Second
	output, err := command.Output()
	var info struct{ Version string }
	if err == nil {
		err = json.Unmarshal(output, &info)
	}
	if err != nil {
		c.fail("driver", fmt.Errorf("%s does not work as a netavark plugin: %w", path, err), "remove it, and "+placeDriver)
		return
	}
	c.pass("driver", "%s is version %.80s", path, info.Version)
}
