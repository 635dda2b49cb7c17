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
	"slices"
	"strings"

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
	// Config says where its settings are from, for messages. Both are empty if no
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
	return fmt.Sprintf("%s, by %s,", r.Name, r.Config)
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

// candidate is a runtime that is installed or running, and that may be idle.
type candidate struct {
	Runtime
	socket string
	noCRI  bool  // it serves no kubelet, like Docker's containerd
	err    error // its config cannot be read, which matters only if it is chosen
}

func candidateOf(node nodefs.Root, p process) (c candidate, isRuntime bool) {
	switch p.name {
	case "containerd":
		return readContainerd(node, p), true
	case "crio":
		return readCRIO(node, p), true
	case "cri-dockerd":
		return readCRIDockerd(p), true
	}
	return candidate{}, false
}

func choose(node nodefs.Root, running []process) (Runtime, error) {
	kubelet := findKubelet(node, running)
	if kubelet.isDockershim() {
		return withUsualFolders(dockershim(kubelet), nil)
	}
	socket, err := kubeletSocket(node, kubelet)
	if err != nil {
		return withUsualFolders(Runtime{}, err)
	}
	for _, p := range likeliestFirst(node, running) {
		c, isRuntime := candidateOf(node, p)
		if isRuntime && !c.noCRI && (socket == "" || c.listensOn(node, socket)) {
			return withUsualFolders(c.Runtime, c.err)
		}
	}
	return withUsualFolders(Runtime{}, nil)
}

// likeliestFirst adds the runtimes that are installed to those that run, as the processes
// that they would be. A distribution's containerd precedes the system's, even while only
// the system's runs. So does any other runtime, since Docker brings a containerd with it.
func likeliestFirst(node nodefs.Root, running []process) []process {
	var bundled, others, system []process
	for _, p := range running {
		switch {
		case p.name != "containerd":
			others = append(others, p)
		case containerdConfig(p) == systemContainerdConfig:
			system = append(system, p)
		default:
			bundled = append(bundled, p)
		}
	}
	for _, d := range distributions {
		if node.Exists(d.config) {
			bundled = append(bundled, process{name: "containerd", args: []string{"--config", d.config, "--address", d.socket}})
		}
	}
	all := slices.Concat(bundled, others, system)
	if node.Exists(crioConfig) || len(node.Glob(crioDropIns+"/*")) > 0 {
		all = append(all, process{name: "crio"})
	}
	if node.Exists(systemContainerdConfig) {
		all = append(all, process{name: "containerd"})
	}
	return all
}

func (c candidate) listensOn(node nodefs.Root, socket string) bool {
	// systemd passes cri-dockerd its socket, which is cri-docker.sock or cri-dockerd.sock by the release.
	if c.Name == CRIDockerd && strings.Contains(socket, "/cri-docker") {
		return true
	}
	path := func(socket string) string {
		return strings.Replace(strings.TrimPrefix(socket, "unix://"), "/var/run/", "/run/", 1)
	}
	return node.Same(path(socket), path(c.socket))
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
