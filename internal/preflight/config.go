package preflight

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/opencontrail/cni/internal/confdir"
	"github.com/opencontrail/cni/internal/netconf"
)

// CheckConfig says whether a config could run if it were at path. coming names the
// programs that the installer is about to place, which are taken to be sound.
func (n Node) CheckConfig(ctx context.Context, path string, data []byte, coming []string) []Finding {
	return n.checkAsUsed(ctx, confdir.Parse(n.files(), path, data), coming)
}

// CheckFile is CheckConfig for a config that is on the node.
func (n Node) CheckFile(ctx context.Context, file confdir.File) []Finding {
	return n.checkAsUsed(ctx, file, nil)
}

// checkAsUsed checks a config for whichever will call it: the runtime, Multus, or podman and Nomad.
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
	coming []string        // as in CheckConfig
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
