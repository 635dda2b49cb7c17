package confdir

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

const usualConfDir = "/etc/cni/net.d"

// Runtime is what a container runtime's own config says of CNI.
type Runtime struct {
	Name, Config    string // empty if no runtime's config was found
	ConfDir, BinDir string
	// Newest is the newest cniVersion that it takes, if its config tells. With
	// Maybe, later releases of it read such a config too.
	Newest string
	Maybe  bool
}

// runtimes are in the order in which one displaces another: a kubelet with
// dockershim ignores containerd's CNI, and a distribution's containerd the system's.
var runtimes = []struct{ name, configs, confKey, binKey string }{
	{"dockershim", "/var/lib/kubelet/kubeadm-flags.env", "--cni-conf-dir", "--cni-bin-dir"},
	{"dockershim", "/etc/default/kubelet", "--cni-conf-dir", "--cni-bin-dir"},
	{"dockershim", "/etc/sysconfig/kubelet", "--cni-conf-dir", "--cni-bin-dir"},
	{"containerd", "/var/lib/rancher/*/agent/etc/containerd/config.toml", "conf_dir", "bin_dirs?"},
	{"containerd", "/var/snap/microk8s/current/args/containerd.toml", "conf_dir", "bin_dirs?"},
	{"CRI-O", "/etc/crio/crio.conf.d/*", "network_dir", "plugin_dirs"},
	{"CRI-O", "/etc/crio/crio.conf", "network_dir", "plugin_dirs"},
	{"containerd", "/etc/containerd/config.toml", "conf_dir", "bin_dirs?"},
}

// FindRuntime returns the first runtime whose config speaks of CNI, with the usual
// folders for any that it does not name.
func FindRuntime() (r Runtime) {
	defer func() { r.ConfDir, r.BinDir = cmp.Or(r.ConfDir, usualConfDir), cmp.Or(r.BinDir, "/opt/cni/bin") }()
	for _, known := range runtimes {
		paths, _ := filepath.Glob(known.configs)
		for _, path := range slices.Backward(paths) { // of drop-ins, the last wins
			data, _ := os.ReadFile(path)
			r = Runtime{Name: known.name, Config: path, ConfDir: setting(data, known.confKey), BinDir: setting(data, known.binKey)}
			switch version := setting(data, "version"); {
			case r.Name == "dockershim" && setting(data, "--network-plugin") == "cni":
				r.Newest = "0.4.0"
			case r.Name == "dockershim":
				continue
			case r.Name == "containerd" && version == "2": // version 3 came with containerd 2.0
				r.Newest, r.Maybe = "1.0.0", true
			case r.ConfDir == "" && r.BinDir == "":
				continue
			}
			return r
		}
	}
	return Runtime{}
}

// setting finds a key's value, or the first of a list, in TOML or among flags.
func setting(config []byte, key string) string {
	match := regexp.MustCompile(`(?m)^(?:[^#\n]*["'\s=])?` + key + `[\s=]+[\[\s]*["']?([^"'\s,]+)`).FindSubmatch(config)
	if match == nil {
		return ""
	}
	return string(match[1])
}
