package diagnose

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/containernetworking/cni/pkg/version"

	"github.com/opencontrail/cni/internal/confdir"
	"github.com/opencontrail/cni/internal/hostport"
	"github.com/opencontrail/cni/internal/netconf"
)

// The installer writes the config afresh, so a run without the flags would reset it.
const reinstall = "run opencontrail-installer install with this node's flags"

// checkRanking says which config the runtime will pick: the first by name.
func (c *checkup) checkRanking(dir string, ours confdir.File) {
	files, err := confdir.List(dir)
	if err != nil {
		c.fail("runtime", err, "name the runtime's config folder with --conf-dir")
		return
	}
	if ours.Network != nil {
		return // podman and cnitool pick a network by its name
	}
	if len(files) == 0 {
		c.fail("runtime", fmt.Errorf("%s holds no config, so the node stays NotReady", dir), reinstall+", or name the folder with --conf-dir")
		return
	}
	first := files[0]
	types, err := first.Types()
	if first.Data == nil {
		err = first.Err
	}
	delegates := first.Delegates()
	switch {
	case err != nil:
		c.fail("runtime", fmt.Errorf("the runtime picks %s and cannot load it: %w", first.Path, err),
			"remove that file, or save it as JSON in UTF-8 with no byte order mark")
	case bytes.Equal(first.Data, ours.Data):
		c.pass("runtime", "picks %s", first.Path)
	case slices.ContainsFunc(delegates, func(d confdir.File) bool { return bytes.Equal(d.Data, ours.Data) }):
		c.pass("runtime", "picks %s, which hands pods to %s", first.Path, ours.Path)
	case delegates != nil:
		c.warn("runtime", fmt.Sprintf("picks %s, which hands pods to %s, not %s", first.Path, delegates[0].Path, ours.Path),
			"if only NetworkAttachmentDefinitions name this plugin, check one of those with --config")
	case first.IsMeta():
		c.warn("runtime", "picks "+first.Path+", a meta-plugin whose delegates are not on this node, so they were not checked",
			"save the config that it gives this plugin to a file, and check that with --config")
	default:
		c.fail("runtime", fmt.Errorf("the runtime picks %s (type %q), not %s", first.Path, types[0], ours.Path),
			"remove that file, or install ours under a name that sorts before it")
	}
}

// checkRuntime compares what the runtime's own config says with the folder and the version in use.
func (c *checkup) checkRuntime(runtime confdir.Runtime, dir string, ours confdir.File) {
	if runtime.Name == "" || ours.Network != nil {
		return
	}
	says := fmt.Sprintf("%s, by %s,", runtime.Name, runtime.Config)
	if filepath.Clean(dir) != filepath.Clean(runtime.ConfDir) {
		c.warn("runtime", fmt.Sprintf("%s reads %s, not %s", says, runtime.ConfDir, dir), "if that is the runtime in use, leave --conf-dir out")
	}
	if fits, err := version.GreaterThanOrEqualTo(runtime.Newest, ours.CNIVersion); runtime.Newest == "" || fits || err != nil {
		return
	}
	advice := reinstall + " and --cni-version " + runtime.Newest
	if runtime.Maybe {
		c.warn("runtime", fmt.Sprintf("%s may be too old for CNI %s", says, ours.CNIVersion), "if pods do not start, "+advice)
	} else {
		c.fail("runtime", fmt.Errorf("%s is too old for CNI %s", says, ours.CNIVersion), advice)
	}
}

func (c *checkup) checkBinaries(ctx context.Context, dir string, ours confdir.File) {
	types, err := ours.Types()
	if err != nil {
		types = []string{ours.Type}
	}
	for _, name := range types {
		c.checkBinary(ctx, filepath.Join(dir, filepath.Base(name)), ours.CNIVersion)
	}
	if ours.Network == nil { // only Kubernetes runtimes call it
		c.checkBinary(ctx, filepath.Join(dir, "loopback"), "0.3.1")
		c.checkHostPorts(ctx, dir, ours)
	}
}

func (c *checkup) checkBinary(ctx context.Context, path, cniVersion string) {
	name, advice := filepath.Base(path), reinstall+", or name the folder with --bin-dir"
	ourName := name == netconf.Type || name == netconf.OfficialType
	if !ourName && name != "loopback" && name != hostport.Program {
		advice = "install it from the CNI plugins release, or take it out of the config"
	}
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	path, _ = filepath.Abs(path) // a bare name would be looked up in PATH
	versions, err := confdir.Versions(ctx, path, name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		c.fail("binary", fmt.Errorf("%s is missing", path), advice)
	case err != nil:
		c.fail("binary", fmt.Errorf("%s does not work: %w", path, err), advice)
	case !slices.Contains(versions, cniVersion):
		c.fail("binary", fmt.Errorf("%s does not support CNI %s", path, cniVersion), advice)
	case !ourName:
		c.pass("binary", "%s works", path)
	default:
		command := exec.CommandContext(ctx, path, "--version")
		command.Env, command.WaitDelay = []string{}, time.Second
		output, _ := command.Output()
		if release, ours := strings.CutPrefix(strings.TrimSpace(string(output)), "opencontrail "); ours {
			c.pass("binary", "%s is version %s", path, release)
		} else {
			c.warn("binary", path+" is not this plugin, so its pods have no records here", "run opencontrail-installer install --replace-official")
		}
	}
}
