package diagnose

import (
	"context"
	"fmt"
	"os"

	"github.com/opencontrail/cni/internal/confdir"
	"github.com/opencontrail/cni/internal/nodefs"
	"github.com/opencontrail/cni/internal/preflight"
	"github.com/opencontrail/cni/internal/runtimeconf"
)

const reinstall = preflight.Reinstall

// install is how doctor learns whether the node's files let a pod start.
type install struct {
	preflight.Node        // with the folders that flags have named
	runtimesDir    string // the config folder that the runtime itself names
	namedConfig    bool   // --config was given
	namedBinDir    bool   // and --bin-dir
	// statusFile has the installer's findings. In the DaemonSet, only that sees the whole node.
	statusFile string
}

func (c *checkup) findInstall(o Options) install {
	runtime, err := runtimeconf.Find("/")
	if err != nil {
		c.warn("runtime", "its folders are taken to be the usual ones: "+err.Error(), "correct that file, or name the folders with --conf-dir and --bin-dir")
	}
	found := install{
		Node:        preflight.Node{Root: "/", Runtime: runtime.WithFolders(o.ConfDir, o.BinDir)},
		runtimesDir: runtime.ConfDir,
		namedConfig: o.Config != "",
		namedBinDir: o.BinDir != "",
	}
	if o.Config == "" && o.ConfDir == "" && o.BinDir == "" {
		found.statusFile = os.Getenv(preflight.StatusVariable)
	}
	return found
}

// checkWithoutConfig says what may explain a missing config.
func (c *checkup) checkWithoutConfig(i install) {
	if i.statusFile != "" {
		c.add(preflight.ReadStatus(i.statusFile))
	} else if i.Runtime.Name != "" && !i.namedConfig {
		c.pass("runtime", "%s reads %s", i.Runtime, i.runtimesDir)
	}
}

func (c *checkup) checkInstall(ctx context.Context, i install, ours confdir.File) {
	if !i.namedBinDir {
		i.Node = i.WithInstalledPrograms(ours)
	}
	switch {
	case ours.Podman: // checkDriver looks at its driver
	case ours.Standalone(): // podman and cnitool pick a network by its name
		c.add(i.CheckFile(ctx, ours))
	case i.statusFile != "":
		c.add(preflight.ReadStatus(i.statusFile))
	default:
		c.checkPods(ctx, i, ours)
	}
	c.checkHostPorts(ctx, i, ours)
}

func (c *checkup) checkPods(ctx context.Context, i install, ours confdir.File) {
	if i.Runtime.Name != "" && !nodefs.Root("/").Same(i.Runtime.ConfDir, i.runtimesDir) {
		c.warn("runtime", fmt.Sprintf("%s reads %s, not %s", i.Runtime, i.runtimesDir, i.Runtime.ConfDir),
			"if that is the runtime in use, leave --conf-dir out")
	}
	ranked := ours
	if i.namedConfig && ours.Node != nil { // a NetworkAttachmentDefinition's, which no runtime picks
		ranked = *ours.Node
	}
	c.add(i.CheckPods(ctx, ranked.Path))
	c.add(i.CheckFile(ctx, ours))
}
