// Package node decides which of a node's folders the installer works in, and how this process reaches them.
package node

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"

	"github.com/opencontrail/cni/installer/internal/disk"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/nodefs"
	"github.com/opencontrail/cni/internal/runtimeconf"
)

// Node has every path as the node itself has it, apart from View.
type Node struct {
	// View is the folder in which this process sees the whole node.
	View            string
	BinDir, ConfDir string
	Stem            string // the config's name without its ending
	Role            string
	InDaemonSet     bool

	// Runtime has no name if none was found, or if RuntimeErr says why its config could not be read.
	Runtime    runtimeconf.Runtime
	RuntimeErr error

	// writable has, for folders in a DaemonSet's View, where else they are mounted.
	writable map[string]string
}

// Open finds the folders anew on every call, since a runtime's config can change, and an
// upgrade of k3s repoints the symlink that leads to its plugins. A standalone network
// is not the Kubernetes runtime's, so its folders are the usual ones.
func (f Flags) Open(standalone bool) (*Node, error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	view, err := filepath.Abs(cmp.Or(f.NodeView, f.Root))
	if err != nil {
		return nil, err
	}
	n := &Node{
		View:        view,
		BinDir:      filepath.Clean(cmp.Or(f.BinDir, UsualBinDir)),
		ConfDir:     filepath.Clean(cmp.Or(f.ConfDir, UsualConfDir)),
		Stem:        Stem(f.ConfName),
		Role:        f.Role,
		InDaemonSet: f.NodeView != "",
	}
	if !standalone && f.Role != RolePodman {
		n.Runtime, n.RuntimeErr = runtimeconf.Find(view)
	}
	switch {
	case n.InDaemonSet:
		err = n.findMounts(f.Root)
	case f.Role == RolePodman && f.BinDir == "":
		n.BinDir, err = n.DriverDir()
	case n.Runtime.Name != "":
		n.takeRuntimesFolders(f)
	}
	return n, err
}

func (n *Node) takeRuntimesFolders(given Flags) {
	if given.ConfDir == "" {
		n.ConfDir = filepath.Clean(n.Runtime.ConfDir)
	}
	if given.BinDir == "" && n.Same(n.ConfDir, n.Runtime.ConfDir) {
		n.BinDir = n.RuntimesBinDir()
	}
}

// RuntimesBinDir picks one of the runtime's folders: the one from which it runs
// the plugin now, or else the usual one, or else the first.
func (n *Node) RuntimesBinDir() string {
	dirs := n.Runtime.BinDirs
	if at := slices.IndexFunc(dirs, n.HasPlugin); at >= 0 {
		return filepath.Clean(dirs[at])
	}
	if n.IsAmong(UsualBinDir, dirs) {
		return UsualBinDir
	}
	return filepath.Clean(dirs[0])
}

// DriverDir holds the driver that podman runs, or else is where podman looks first.
func (n *Node) DriverDir() (string, error) {
	podman, err := runtimeconf.FindPodman(n.View)
	if err != nil {
		return "", err
	}
	if len(podman.PluginDirs) == 0 {
		return "", errors.New("containers.conf lists no netavark_plugin_dirs; add one, or pass --bin-dir")
	}
	first := max(0, slices.IndexFunc(podman.PluginDirs, n.HasPlugin))
	return filepath.Clean(podman.PluginDirs[first]), nil
}

// HasPlugin reports whether anything in dir has the plugin's name.
func (n *Node) HasPlugin(dir string) bool {
	reached, err := n.Reach(dir)
	return err == nil && disk.Exists(filepath.Join(reached, netconf.Type))
}

// Reach returns where this process finds a path of the node's. It follows symlinks
// as the node itself would, so that an absolute one does not lead out of the view.
func (n *Node) Reach(path string) (string, error) {
	if !filepath.IsAbs(path) {
		return "", fmt.Errorf("%q is not an absolute path", path)
	}
	seen, err := securejoin.SecureJoin(n.View, path)
	if err != nil {
		return "", err
	}
	for dir := seen; strings.HasPrefix(dir, n.View+"/"); dir = filepath.Dir(dir) {
		if mount, ok := n.writable[dir]; ok {
			return mount + strings.TrimPrefix(seen, dir), nil
		}
	}
	return seen, nil
}

// Same reports whether two paths of the node's lead to one folder.
func (n *Node) Same(a, b string) bool {
	first, errFirst := n.Reach(a)
	second, errSecond := n.Reach(b)
	return errFirst == nil && errSecond == nil && (first == second || nodefs.IsSameFile(first, second))
}

// IsAmong reports whether one of dirs leads to the same folder as dir.
func (n *Node) IsAmong(dir string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(other string) bool { return n.Same(dir, other) })
}

// UsualConfDirs lists where a kubelet's runtime, podman 4 and Nomad look by default, unless
// their configs are served by other programs than those in binDir.
func (n *Node) UsualConfDirs(binDir string) []string {
	if n.HasPlugin(UsualBinDir) && !n.Same(binDir, UsualBinDir) {
		return nil
	}
	return []string{UsualConfDir, "/opt/cni/config"}
}
