package install

import (
	"fmt"
	"slices"
	"strings"

	"github.com/opencontrail/cni/installer/internal/config"
	"github.com/opencontrail/cni/installer/internal/node"
	"github.com/opencontrail/cni/installer/internal/plan"
	"github.com/opencontrail/cni/internal/preflight"
)

// checkFolders compares our folders with the runtime's. An operator who names other ones is obeyed, with a
// warning. A DaemonSet waits if its bin folder is wrong, since that is more likely the chart's default than a
// choice.
func (i *installation) checkFolders() error {
	if err := node.CheckExecutable(i.bin.Dir); err != nil {
		return err
	}
	given := i.setup.Node
	if err := i.node.RuntimeErr; err != nil && !i.node.InDaemonSet && (given.BinDir == "" || given.ConfDir == "") {
		return fmt.Errorf("cannot tell where the runtime looks: %w; correct that, or pass both --bin-dir and --conf-dir", err)
	}
	// A config in the wrong folder does no harm, and Multus may be waiting for it there.
	if i.node.InDaemonSet && len(i.checkBinDir()) > 0 {
		return plan.Blocked{Reason: preflight.Err(i.wrongFolders())}
	}
	for _, finding := range slices.Concat(i.checkRuntimeIsKnown(), i.wrongFolders()) {
		i.plan.Warnf("%s; %s", finding.Detail, finding.Advice)
	}
	return nil
}

// checkRuntimeIsKnown is silent from a shell on a node that has no runtime yet.
func (i *installation) checkRuntimeIsKnown() []preflight.Finding {
	const effect, advice = "so the folders were not checked", "start a pod to check them, as helm test does"
	switch n := i.node; {
	case n.RuntimeErr != nil:
		return []preflight.Finding{preflight.Unseen(fmt.Sprintf("the runtime's config cannot be read, %s: %v", effect, n.RuntimeErr), advice)}
	case n.InDaemonSet && n.Runtime.Name == "" && !i.setup.isStandalone():
		return []preflight.Finding{preflight.Unseen("no runtime that this installer knows was found, "+effect, advice)}
	}
	return nil
}

// wrongFolders has a finding for each of our folders that the runtime does not use.
func (i *installation) wrongFolders() []preflight.Finding {
	return slices.Concat(i.checkBinDir(), i.checkConfDir())
}

func (i *installation) checkBinDir() []preflight.Finding {
	n := i.node
	if n.Runtime.Name == "" {
		return nil
	}
	dirs := n.Runtime.BinDirs
	ours := slices.IndexFunc(dirs, func(dir string) bool { return n.Same(dir, n.BinDir) })
	var detail string
	switch {
	case ours < 0:
		detail = fmt.Sprintf("%s runs plugins from %s, not %s", n.Runtime, strings.Join(dirs, " and "), n.BinDir)
	case slices.ContainsFunc(dirs[:ours], n.HasPlugin):
		detail = fmt.Sprintf("%s runs the plugin in %s, not the one in %s", n.Runtime, n.RuntimesBinDir(), n.BinDir)
	default:
		return nil
	}
	return []preflight.Finding{preflight.Unmet(detail, i.adviseFolder("binDir", "--bin-dir", n.RuntimesBinDir()))}
}

// checkConfDir reports a config folder that the runtime does not read. It says nothing if the runtime's first
// config is a meta-plugin's, which may read any folder. preflight checks that case.
func (i *installation) checkConfDir() []preflight.Finding {
	n := i.node
	if n.Runtime.Name == "" || n.Same(n.ConfDir, n.Runtime.ConfDir) {
		return nil
	}
	configs := config.In(i.plan.Folder(n.Runtime.ConfDir))
	if len(configs) > 0 && configs[0].IsMeta() {
		return nil
	}
	return []preflight.Finding{preflight.Unmet(
		fmt.Sprintf("%s reads configs from %s, not %s", n.Runtime, n.Runtime.ConfDir, n.ConfDir),
		i.adviseFolder("confDir", "--conf-dir", n.Runtime.ConfDir)+", unless Multus reads ours and has yet to start")}
}

func (i *installation) adviseFolder(value, flag, dir string) string {
	if i.node.InDaemonSet {
		return fmt.Sprintf("set %s to %s", value, dir)
	}
	return fmt.Sprintf("pass %s %s", flag, dir)
}
