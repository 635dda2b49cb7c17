package runtimeconf

import (
	"slices"
	"strings"

	"github.com/opencontrail/cni/internal/nodefs"
)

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
