package preflight

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontrail/cni/internal/confdir"
)

const clusterNetworkKey, defaultNetworksKey, readinessKey = "clusterNetwork", "defaultNetworks", "readinessindicatorfile"

// reference is a key of Multus's whose value may be a path.
type reference struct{ key, value string }

func references(m confdir.Multus) []reference {
	all := []reference{{clusterNetworkKey, m.ClusterNetwork}, {readinessKey, m.ReadinessIndicatorFile}}
	if m.ClusterNetwork != "" {
		for _, name := range m.DefaultNetworks {
			all = append(all, reference{defaultNetworksKey, name})
		}
	}
	return slices.DeleteFunc(all, func(r reference) bool { return r.value == "" })
}

// NamedByMultus returns the config of Multus's that names a file by its path, and the key
// that does. Both are "" if none does. The file need not exist.
func (n Node) NamedByMultus(path string) (multusConfig, key string) {
	files, _ := confdir.List(n.files(), n.Runtime.ConfDir) // CheckPods reports a folder that cannot be read
	for _, file := range files {
		multus, _ := file.Multus()
		for _, r := range references(multus) {
			if n.leadsTo(multus, r.value, path) {
				return file.Path, r.key
			}
		}
	}
	return "", ""
}

func (n Node) leadsTo(m confdir.Multus, value, path string) bool {
	return filepath.IsAbs(value) && slices.ContainsFunc(m.OnNode(value), func(onNode string) bool { return n.files().Same(onNode, path) })
}

// multusOver returns the Multus that would run a config, under its name or the one that it had before.
func (n Node) multusOver(file confdir.File) (confdir.Multus, bool) {
	files, _ := confdir.List(n.files(), n.Runtime.ConfDir)
	for _, other := range files {
		if other.Path == file.Path {
			break // the runtime prefers the config itself
		}
		m, isMeta := other.Multus()
		if !isMeta {
			continue
		}
		paths := []string{file.Path, filepath.Dir(file.Path), otherExtension(file.Path)}
		byPath := slices.ContainsFunc(paths, func(path string) bool { return n.leadsTo(m, m.ClusterNetwork, path) })
		byName := m.ClusterNetwork == file.NetworkName() ||
			slices.ContainsFunc(other.Delegates(), func(d confdir.File) bool { return d.NetworkName() == file.NetworkName() })
		return m, byPath || byName
	}
	return confdir.Multus{}, false
}

// otherExtension is the name that a config gets when it becomes a list, or the reverse.
func otherExtension(path string) string {
	if stem, isList := strings.CutSuffix(path, ".conflist"); isList {
		return stem + ".conf"
	}
	return strings.TrimSuffix(path, filepath.Ext(path)) + ".conflist"
}

// checkMultusTakes repeats the test of versions that Multus's daemon makes as it writes its config. The
// thin plugin runs a delegate of any version.
func checkMultusTakes(m confdir.Multus, delegate confdir.File, cniVersion string) []Finding {
	const threshold = "0.4.0"
	if !m.IsThick() || delegate.Inline || m.CNIVersion == "" || isNewer(threshold, m.CNIVersion) || !isNewer(threshold, cniVersion) {
		return nil
	}
	return []Finding{stopsPods(runtimeCheck,
		fmt.Sprintf("Multus is at CNI %s, according to %s, and its daemon does not start while %s is at %s", m.CNIVersion, m.Path, delegate.Path, cniVersion),
		Reinstall+" and --cni-version "+threshold)}
}

func (n Node) checkMultus(ctx context.Context, m confdir.Multus, delegates []confdir.File, ours confdir.File) (findings []Finding) {
	findings = n.checkMultusIsThere(m)
	for _, r := range references(m) {
		file, found := m.Network(r.value)
		switch {
		case r.key == readinessKey && slices.ContainsFunc(m.OnNode(r.value), n.files().Exists):
		case filepath.IsAbs(r.value) && (!found || r.key == readinessKey):
			findings = append(findings, n.danglingReference(m, r, ours))
		case found && r.key == defaultNetworksKey:
			findings = append(findings, n.checkDelegate(ctx, m, file)...)
		}
	}
	switch {
	case slices.ContainsFunc(delegates, func(d confdir.File) bool { return isSame(d, ours) }):
		findings = append(findings, passed(runtimeCheck, "%s picks %s, which hands pods to %s", n.Runtime, m.Path, ours.Path))
	case delegates != nil:
		findings = append(findings, warning(runtimeCheck, fmt.Sprintf("picks %s, which hands pods to %s, not %s", m.Path, delegates[0].Path, ours.Path),
			"if only NetworkAttachmentDefinitions name this plugin, check one of those with --config"))
	case !filepath.IsAbs(m.ClusterNetwork):
		findings = append(findings, warning(runtimeCheck, "picks "+m.Path+", a meta-plugin whose delegates are not on this node, so they were not checked",
			"save the config that it gives this plugin to a file, and check that with --config"))
	}
	for _, delegate := range delegates {
		findings = append(findings, n.checkDelegate(ctx, m, delegate)...)
	}
	return findings
}

// checkMultusIsThere finds a config that has outlasted Multus, or whose daemon is not up.
func (n Node) checkMultusIsThere(m confdir.Multus) []Finding {
	what, path := "Multus's kubeconfig", m.Kubeconfig
	if m.IsThick() {
		what, path = "the socket of Multus's daemon", filepath.Join(m.DaemonSocketDir, "multus.sock")
	}
	if path == "" || !n.files().IsWhole() || n.files().Exists(path) {
		return nil
	}
	return []Finding{stopsPods(runtimeCheck, fmt.Sprintf("%s picks %s, and %s is missing: %s", n.Runtime, m.Path, what, path),
		"start Multus or, if it is gone for good, remove that config")}
}

func (n Node) checkDelegate(ctx context.Context, m confdir.Multus, delegate confdir.File) []Finding {
	return n.checkNetwork(ctx, delegate, usage{multus: &m})
}

// danglingReference is for a path that Multus names, and that leads to nothing on the node.
func (n Node) danglingReference(m confdir.Multus, r reference, ours confdir.File) Finding {
	names := fmt.Sprintf("Multus's %s names %s as %q", m.Path, r.value, r.key)
	paths := m.OnNode(r.value)
	if slices.ContainsFunc(paths, func(path string) bool { return n.files().Exists(otherExtension(path)) }) {
		return stopsPods(runtimeCheck, names+", and that file has been renamed",
			fmt.Sprintf("set %q to %s in Multus's settings, and restart Multus", r.key, otherExtension(r.value)))
	}
	if m.IsThick() && !n.seesFolderOf(m, r.value) {
		return warning(runtimeCheck, names+", which is in its daemon's container and was not checked", "check that the daemon finds that file")
	}
	return stopsPods(runtimeCheck, names+", and there is no such file",
		fmt.Sprintf("set %q to the path of %s in Multus's settings, and restart Multus", r.key, ours.Path))
}

// seesFolderOf reports whether the node has the folder that a path of the daemon's lies in.
func (n Node) seesFolderOf(m confdir.Multus, path string) bool {
	return slices.ContainsFunc(m.OnNode(filepath.Dir(path)), n.files().Exists)
}
