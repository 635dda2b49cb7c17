package install

import (
	"fmt"
	"slices"

	"github.com/opencontrail/cni/installer/internal/config"
	"github.com/opencontrail/cni/internal/preflight"
)

// isNamedByMultus reports whether Multus's config names this file of ours. While Multus has no config, as when
// it restarts, the answer is the one that the manifest noted last.
func (i *installation) isNamedByMultus(name string) bool {
	node := i.withItsRuntime()
	if multus, _ := node.NamedByMultus(i.conf.OnNode(name)); multus != "" {
		return true
	}
	return slices.Contains(i.held(), name) && !slices.ContainsFunc(config.In(i.plan.Folder(node.Runtime.ConfDir)), config.Installed.IsMeta)
}

// held lists our earlier configs that have stayed because Multus named them.
func (i *installation) held() []string {
	if listed := i.conf.Listed.Networks[i.node.Stem]; listed != nil {
		return slices.DeleteFunc(slices.Clone(listed.Held), func(name string) bool { return !i.conf.Has(name) })
	}
	return nil
}

// checkHeld fails while an earlier config stays for Multus's sake.
func (i *installation) checkHeld() (findings []preflight.Finding) {
	ours := i.configInUse().Name
	for _, old := range i.held() {
		cause := "Multus has named " + old + ", and has no config at present"
		advice := "start Multus or, if it is gone for good, delete " + i.conf.OnNode(old)
		if multus, key := i.withItsRuntime().NamedByMultus(i.conf.OnNode(old)); multus != "" {
			cause = fmt.Sprintf("Multus's %s names %s as %q", multus, old, key)
			advice = fmt.Sprintf("name %s there instead and restart Multus; if Multus picks the file by itself, delete %s first", ours, i.conf.OnNode(old))
		}
		findings = append(findings, preflight.Unmet(
			fmt.Sprintf("%s, so that file stays with its old settings, and the new ones in %s are not in force", cause, ours), advice))
	}
	return findings
}
