package diagnose

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/opencontrail/cni/pkg/netconf"
)

// The installer writes the config afresh, so a run without the flags would reset it.
const reinstall = "run opencontrail-installer install with this node's flags"

// pluginTypes lists the binaries that a config calls, reading it as strictly as a runtime does.
func pluginTypes(data []byte) ([]string, error) {
	var config struct {
		Type    string
		Plugins []struct{ Type string }
	}
	if err := json.Unmarshal(data, &config); err != nil {
		return nil, err
	}
	var types []string
	for _, plugin := range config.Plugins {
		types = append(types, plugin.Type)
	}
	if types == nil {
		types = []string{config.Type}
	}
	return types, nil
}

// checkRanking says which config the runtime will pick: the first by name.
func (c *checkup) checkRanking(dir string, ours configFile) {
	paths, err := runtimeConfigs(dir)
	if err != nil {
		c.fail("runtime", err, "name the runtime's config folder with --conf-dir")
		return
	}
	if ours.Network != nil {
		return // podman and cnitool pick a network by its name
	}
	if len(paths) == 0 {
		c.fail("runtime", fmt.Errorf("%s holds no config, so the node stays NotReady", dir), reinstall+", or name the folder with --conf-dir")
		return
	}
	first := paths[0]
	data, err := readLimited(first)
	types, jsonErr := pluginTypes(data)
	firstInfo, _ := os.Stat(first)
	oursInfo, _ := os.Stat(ours.path)
	switch err = cmp.Or(err, jsonErr); {
	case err != nil:
		c.fail("runtime", fmt.Errorf("the runtime picks %s and cannot load it: %w", first, err),
			"remove that file, or save it as JSON in UTF-8 with no byte order mark")
	case os.SameFile(firstInfo, oursInfo):
		c.pass("runtime", "picks %s", first)
	case strings.HasPrefix(types[0], "multus") || strings.HasPrefix(types[0], "genie"):
		c.pass("runtime", "picks %s, a meta-plugin that has to delegate to this one", first)
	default:
		c.fail("runtime", fmt.Errorf("the runtime picks %s (type %q), not %s", first, types[0], ours.path),
			"remove that file, or install ours under a name that sorts before it")
	}
}

func (c *checkup) checkBinaries(ctx context.Context, dir string, ours configFile) {
	types, err := pluginTypes(ours.data)
	if err != nil {
		types = []string{ours.Type}
	}
	for _, name := range types {
		c.checkBinary(ctx, filepath.Join(dir, filepath.Base(name)), ours.CNIVersion)
	}
	if ours.Network == nil { // only Kubernetes runtimes call it
		c.checkBinary(ctx, filepath.Join(dir, "loopback"), "0.3.1")
	}
}

func (c *checkup) checkBinary(ctx context.Context, path, cniVersion string) {
	name, advice := filepath.Base(path), reinstall+", or name the folder with --bin-dir"
	ourName := name == netconf.Type || name == netconf.OfficialType
	if !ourName && name != "loopback" {
		advice = "install it from the CNI plugins release, or take it out of the config"
	}
	var reply struct{ SupportedVersions []string }
	output, err := run(ctx, path, []string{"CNI_COMMAND=VERSION"})
	if err == nil {
		err = json.Unmarshal(output, &reply)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		c.fail("binary", fmt.Errorf("%s is missing", path), advice)
	case err != nil:
		c.fail("binary", fmt.Errorf("%s does not work: %w", path, err), advice)
	case !slices.Contains(reply.SupportedVersions, cniVersion):
		c.fail("binary", fmt.Errorf("%s does not support CNI %s", path, cniVersion), advice)
	case !ourName:
		c.pass("binary", "%s works", path)
	default:
		output, _ := run(ctx, path, []string{}, "--version")
		if version, ours := strings.CutPrefix(strings.TrimSpace(string(output)), "opencontrail "); ours {
			c.pass("binary", "%s is version %s", path, version)
		} else {
			c.warn("binary", path+" is not this plugin, so its pods have no records here", "run opencontrail-installer install --replace-official")
		}
	}
}

func run(ctx context.Context, path string, env []string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	absolute, err := filepath.Abs(path) // a bare name would be looked up in PATH
	if err != nil {
		return nil, err
	}
	command := exec.CommandContext(ctx, absolute, args...)
	command.Env, command.WaitDelay = env, time.Second
	return command.Output()
}
