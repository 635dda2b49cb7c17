package runtimeconf

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontrail/cni/internal/nodefs"
)

// kubeletFlagFiles are those of kubeadm's unit, in the order in which it passes them on.
var kubeletFlagFiles = []string{"/var/lib/kubelet/kubeadm-flags.env", "/etc/default/kubelet", "/etc/sysconfig/kubelet"}

// kubeadmsConfig is what that unit gives as --config. A recent kubeadm has the socket there.
const kubeadmsConfig = "/var/lib/kubelet/config.yaml"

// findKubelet returns the kubelet that runs, or else the flags that one would get. There may be none.
func findKubelet(node nodefs.Root, running []process) process {
	if i := slices.IndexFunc(running, func(p process) bool { return p.name == "kubelet" }); i >= 0 {
		return running[i]
	}
	kubelet := process{name: "kubelet"}
	if slices.ContainsFunc(running, func(p process) bool { return p.ofK3s }) {
		return kubelet // it is a part of k3s, and any files of kubeadm's are left over
	}
	kubelet.args = []string{"--config", kubeadmsConfig}
	for _, path := range kubeletFlagFiles {
		data, _ := node.ReadFile(path)
		for line := range strings.Lines(string(data)) {
			variable, value, _ := strings.Cut(strings.TrimSpace(line), "=")
			args := strings.Fields(unquoted(value))
			if !strings.HasPrefix(variable, "#") && len(args) > 0 {
				kubelet.args = append(kubelet.args, args...)
				kubelet.source = path
			}
		}
	}
	return kubelet
}

// isDockershim reports whether the process is a kubelet before 1.24 that calls CNI plugins itself.
func (p process) isDockershim() bool {
	return p.name == "kubelet" && p.flag("network-plugin") == "cni" && p.flag("container-runtime") != "remote"
}

func dockershim(kubelet process) Runtime {
	return Runtime{
		Name:         Dockershim,
		Config:       cmp.Or(kubelet.source, "the kubelet's flags"),
		ConfDir:      kubelet.flag("cni-conf-dir"),
		BinDirs:      strings.Split(kubelet.flag("cni-bin-dir"), ","),
		Newest:       "0.4.0",
		SkipsInvalid: true,
	}
}

// readCRIDockerd reads the flags that cri-dockerd has kept from dockershim.
func readCRIDockerd(p process) candidate {
	r := dockershim(p)
	r.Name, r.Config = CRIDockerd, "its flags"
	r.Newest, r.MaybeNewer = "1.0.0", true
	return candidate{Runtime: r, socket: p.flag("container-runtime-endpoint")}
}

// kubeletSocket returns the runtime's socket, or "" if no kubelet tells.
func kubeletSocket(node nodefs.Root, kubelet process) (string, error) {
	socket := kubelet.flag("container-runtime-endpoint")
	if socket != "" {
		return socket, nil
	}
	if kubelet.pid == 0 {
		data, _ := node.ReadFile(kubelet.flag("config")) // there may be none
		return endpointIn(data), nil
	}
	paths, err := kubeletConfigs(node, kubelet)
	if err != nil {
		return "", err
	}
	socket = systemContainerdSocket
	for _, path := range paths {
		data, err := node.ReadFile(path)
		if err != nil {
			return "", fmt.Errorf("read the kubelet's config: %w", err)
		}
		socket = cmp.Or(endpointIn(data), socket)
	}
	return socket, nil
}

// endpointIn reads one top-level key of a kubelet's config, which is JSON or YAML.
// A YAML library would add its memory and its start-up time to every call of the plugin.
func endpointIn(config []byte) string {
	var parsed struct{ ContainerRuntimeEndpoint string }
	if json.Unmarshal(config, &parsed) == nil {
		return parsed.ContainerRuntimeEndpoint
	}
	for line := range strings.Lines(unquoted(string(config))) {
		value, found := strings.CutPrefix(line, "containerRuntimeEndpoint:")
		if found {
			value, _, _ = strings.Cut(value, " #")
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func unquoted(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, `"`, ""), "'", "")
}

// kubeletConfigs lists the kubelet's config and its drop-ins, of which the last wins.
func kubeletConfigs(node nodefs.Root, kubelet process) (paths []string, err error) {
	if dir := kubelet.flag("config-dir"); dir != "" {
		paths, err = node.FilesBelow(dir)
		paths = slices.DeleteFunc(paths, func(path string) bool { return filepath.Ext(path) != ".conf" })
	}
	if path := kubelet.flag("config"); path != "" {
		paths = slices.Insert(paths, 0, path)
	}
	return paths, err
}
