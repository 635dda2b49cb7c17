package preflight

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/program"
)

// Runtimes call loopback with a config of their own, in this version.
const loopback, loopbackVersion = "loopback", "0.3.1"

func (n Node) checkLoopback(ctx context.Context, coming []string) []Finding {
	if n.Runtime.OwnLoopback || slices.Contains(coming, loopback) {
		return nil
	}
	return []Finding{n.checkProgram(ctx, n.Runtime.BinDirs, loopback, loopbackVersion)}
}

func (n Node) checkProgram(ctx context.Context, dirs []string, name, cniVersion string) Finding {
	advice := "check its spelling, install it (the usual ones are in the CNI plugins release), or take it out of the config"
	if isOurName(name) || name == loopback || name == "portmap" {
		advice = Reinstall + ", or name the folder with --bin-dir"
	}
	if strings.Contains(name, "/") {
		return stopsPods(binaryCheck, fmt.Sprintf("the type %q is a path, which no runtime takes", name), "give the program's name alone")
	}
	path := program.Find(n.Root, dirs, name)
	if path == "" {
		return stopsPods(binaryCheck, n.whyNotFound(ctx, dirs, name), advice)
	}
	versions, err := program.Versions(ctx, n.Root, path)
	switch {
	case errors.Is(err, program.ErrCannotRunHere):
		return warning(binaryCheck, fmt.Sprintf("%s is whole, but was not run: %v", path, err),
			"to check it, run the installed opencontrail doctor on the node itself")
	case err != nil:
		return stopsPods(binaryCheck, fmt.Sprintf("%s does not work: %v", path, err), advice)
	case !slices.Contains(versions, cniVersion):
		return stopsPods(binaryCheck, fmt.Sprintf("%s does not support CNI %s, only %s", path, cniVersion, strings.Join(versions, ", ")),
			"install a later release of it, or choose one of those versions")
	case isOurName(name):
		return n.checkRelease(ctx, path)
	}
	return passed(binaryCheck, "%s works", path)
}

func (n Node) whyNotFound(ctx context.Context, dirs []string, name string) string {
	var reasons []string
	for _, dir := range dirs {
		path := filepath.Join(dir, name)
		_, err := program.Versions(ctx, n.Root, path)
		reasons = append(reasons, fmt.Sprintf("%s is %v", path, err))
	}
	return strings.Join(reasons, ", and ")
}

func isOurName(name string) bool { return name == netconf.Type || name == netconf.OfficialType }

func (n Node) checkRelease(ctx context.Context, path string) Finding {
	switch release, err := program.Release(ctx, n.Root, path); {
	case err != nil:
		return warning(binaryCheck, fmt.Sprintf("%s did not tell its version: %v", path, err), "run it with --version")
	case release == "":
		return warning(binaryCheck, path+" is not this plugin, so its pods have no records here", "run opencontrail-installer install --replace-official")
	default:
		return passed(binaryCheck, "%s is version %s", path, release)
	}
}
