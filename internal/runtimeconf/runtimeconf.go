// Package runtimeconf says where a node's container runtime looks for CNI configs and
// programs, and how it picks among them. docs/runtimes.md lists the settings that it reads.
//
// A root is the folder where the node's / is seen. Every other path is the node's own.
package runtimeconf

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/opencontrail/cni/internal/nodefs"
)

// The folders of a runtime whose config names none.
const (
	UsualConfDir = "/etc/cni/net.d"
	UsualBinDir  = "/opt/cni/bin"
)

// The values of Runtime.Name.
const (
	Containerd = "containerd"
	CRIO       = "CRI-O"
	Dockershim = "dockershim"
	CRIDockerd = "cri-dockerd"
)

// Runtime is what a runtime's flags and config say of CNI.
type Runtime struct {
	// Config says where its settings are from, for messages. Name and Config are empty if no
	// runtime for Kubernetes was found, and the folders are then the usual ones.
	Name, Config string
	ConfDir      string
	BinDirs      []string // in the order of search, and never empty

	// Newest is the newest cniVersion that it takes, or "" if it takes all.
	// With MaybeNewer, it may also be a later release that has no such limit.
	Newest     string
	MaybeNewer bool
	// SkipsInvalid means that it passes over a config which it cannot load, or whose
	// programs do not answer. Otherwise such a config stops every pod.
	SkipsInvalid bool
	// Network is the name of the network that pods get, or "" for the first file's.
	Network string
	// ExtraConfigs is how many configs each pod gets after the first.
	ExtraConfigs int
	// OwnLoopback means that it brings a pod's lo up without the program loopback.
	OwnLoopback bool
}

// String names the runtime as the subject of a sentence.
func (r Runtime) String() string {
	if r.Name == "" {
		return "the runtime"
	}
	return fmt.Sprintf("%s, according to %s,", r.Name, r.Config)
}

// WithFolders puts the folders that a person has named, if any, in place of the runtime's.
func (r Runtime) WithFolders(confDir, binDir string) Runtime {
	if confDir != "" {
		r.ConfDir, _ = filepath.Abs(confDir)
	}
	if binDir != "" {
		binDir, _ = filepath.Abs(binDir)
		r.BinDirs = []string{binDir}
	}
	return r
}

// Find returns the runtime that the node's kubelet uses or, where no kubelet tells, the
// likeliest one. If a config cannot be read, it returns the usual folders with the error.
func Find(root string) (Runtime, error) {
	node := nodefs.Root(root)
	return choose(node, nodeProcesses(node))
}

// OfCaller is Find for one call of the plugin, whose cost must not grow with the number of
// processes. It looks only at those that have started this one, and then at the files.
func OfCaller() (Runtime, error) {
	pid := os.Getppid()
	for range 3 { // Multus and a wrapper may be in between
		p, err := readProcess("/", pid)
		if err != nil {
			break
		}
		if p.isDockershim() {
			return withUsualFolders(dockershim(p), nil)
		}
		if c, isRuntime := candidateOf("/", p); isRuntime {
			return withUsualFolders(c.Runtime, c.err)
		}
		pid = p.parent
	}
	return choose("/", nil)
}

func withUsualFolders(r Runtime, err error) (Runtime, error) {
	if err != nil {
		r = Runtime{}
	}
	r.ConfDir = filepath.Clean(cmp.Or(r.ConfDir, UsualConfDir))
	var binDirs []string
	for _, dir := range r.BinDirs {
		if dir != "" {
			binDirs = append(binDirs, filepath.Clean(dir))
		}
	}
	if binDirs == nil {
		binDirs = []string{UsualBinDir}
	}
	r.BinDirs = binDirs
	return r, err
}
