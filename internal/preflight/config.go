package preflight

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontrail/cni/internal/confdir"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/program"
)

// Runtimes call loopback with a config of their own, in this version.
const loopback, loopbackVersion = "loopback", "0.3.1"

// CheckConfig says whether a config could run if it were at path. coming names the
// programs that the installer is about to place, which are taken to be sound.
func (n Node) CheckConfig(ctx context.Context, path string, data []byte, coming []string) []Finding {
	return n.checkAsUsed(ctx, confdir.Parse(n.files(), path, data), coming)
}

// CheckFile is CheckConfig for a config that is on the node.
func (n Node) CheckFile(ctx context.Context, file confdir.File) []Finding {
	return n.checkAsUsed(ctx, file, nil)
}

func (n Node) checkAsUsed(ctx context.Context, file confdir.File, coming []string) []Finding {
	use := usage{coming: coming}
	if file.Err == nil && file.Standalone() { // no runtime for Kubernetes calls it
		n.Runtime.Newest = ""
		return n.checkNetwork(ctx, file, use)
	}
	if multus, found := n.multusOver(file); found {
		use.multus = &multus
	}
	return slices.Concat(n.checkNetwork(ctx, file, use), n.checkLoopback(ctx, coming))
}

// usage is how a config comes to be run.
type usage struct {
	multus *confdir.Multus // nil if the runtime calls it itself
	coming []string
}

func (n Node) checkNetwork(ctx context.Context, file confdir.File, use usage) []Finding {
	loaded, err := n.load(file)
	if err != nil {
		return []Finding{unloadable(file, err)}
	}
	dirs := n.Runtime.BinDirs
	var findings []Finding
	if use.multus != nil {
		dirs = slices.Compact(slices.Concat([]string{use.multus.BinDir}, dirs))
		findings = checkMultusTakes(*use.multus, file, loaded.cniVersion)
	}
	// A Multus that copies a file into its own config takes that file's version too.
	if use.multus == nil || use.multus.ClusterNetwork == "" && !file.Inline {
		findings = append(findings, n.checkRuntimeTakes(file, loaded.cniVersion)...)
	}
	if _, badKey := errors.AsType[*netconf.KeyError](file.Err); badKey && slices.Contains(loaded.programs, netconf.Type) {
		findings = append(findings, stopsPods("config", file.Err.Error(), "correct the file, or "+Reinstall))
	}
	for _, name := range loaded.programs {
		if !slices.Contains(use.coming, name) {
			findings = append(findings, n.checkProgram(ctx, dirs, name, loaded.cniVersion))
		}
	}
	return findings
}

func unloadable(file confdir.File, err error) Finding {
	return stopsPods(runtimeCheck, fmt.Sprintf("the runtime would read %s, and cannot load it: %v", file.Path, err),
		"correct or remove that file; a config is JSON in UTF-8, with no byte order mark")
}

func (n Node) checkRuntimeTakes(file confdir.File, cniVersion string) []Finding {
	if n.Runtime.Newest == "" || !isNewer(cniVersion, n.Runtime.Newest) {
		return nil
	}
	advice := Reinstall + " and --cni-version " + n.Runtime.Newest
	if file.Err != nil {
		advice = fmt.Sprintf(`set "cniVersion" to %s in %s`, n.Runtime.Newest, file.Path)
	}
	if n.Runtime.MaybeNewer {
		return []Finding{warning(runtimeCheck, fmt.Sprintf("%s may be too old for CNI %s", n.Runtime, cniVersion), "if pods do not start, "+advice)}
	}
	return []Finding{stopsPods(runtimeCheck, fmt.Sprintf("%s is too old for CNI %s", n.Runtime, cniVersion), advice)}
}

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
