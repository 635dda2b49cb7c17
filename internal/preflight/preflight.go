// Package preflight says whether a pod can start, as far as a node's files tell.
// The installer, doctor and the monitor all take their answer from it.
package preflight

import (
	"github.com/opencontrail/cni/internal/confdir"
	"github.com/opencontrail/cni/internal/manifest"
	"github.com/opencontrail/cni/internal/nodefs"
	"github.com/opencontrail/cni/internal/runtimeconf"
)

// Node is a node whose / is seen at Root. Every other path is the node's own.
type Node struct {
	Root    string
	Runtime runtimeconf.Runtime
}

// WithInstalledPrograms looks for a config's programs where the installer has put them,
// if no runtime for Kubernetes says where they are to be. It is for a Root of /.
func (n Node) WithInstalledPrograms(ours confdir.File) Node {
	if n.Runtime.Name != "" && !ours.Standalone() {
		return n
	}
	if dirs := manifest.BinDirs(ours.Path); len(dirs) > 0 {
		n.Runtime.BinDirs = dirs
	}
	return n
}

func (n Node) files() nodefs.Root { return nodefs.Root(n.Root) }
