package main

import (
	"bytes"
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/opencontrail/cni/installer/internal/config"
	"github.com/opencontrail/cni/installer/internal/master"
	"github.com/opencontrail/cni/installer/internal/node"
	"github.com/opencontrail/cni/internal/manifest"
)

//go:embed deploy/overlays/kube-manager/daemonset.yaml
var kubeManagerDaemonSet []byte

type renderCmd struct {
	Config      renderConfigCmd      `cmd:"" help:"Print the CNI config that install would write."`
	NetworkConf renderNetworkConfCmd `cmd:"" name:"network.conf" help:"Print kube-network-manager's settings (Contrail 3)."`
	StaticPod   renderStaticPodCmd   `cmd:"" name:"kube-network-manager" help:"Print kube-network-manager's static pod (Contrail 3)."`
	KubeManager renderKubeManagerCmd `cmd:"" help:"Print kube-manager's DaemonSet (Contrail 4 and later)."`
	Kubelet     renderKubeletCmd     `cmd:"" name:"kubelet-flags" help:"Print the flags that make a kubelet use the plugin."`
}

func show(data []byte, err error) error {
	if err == nil {
		_, err = os.Stdout.Write(data)
	}
	return err
}

type renderConfigCmd struct {
	node.ConfNameFlag
	Network config.Flags `embed:"" group:"Config"`
}

func (c *renderConfigCmd) Run() error {
	if err := c.CheckConfName(); err != nil {
		return err
	}
	rendered, err := c.Network.Render(c.ConfName, c.Network.Given())
	if err != nil {
		return err
	}
	warn(c.Network.ClassicWarnings(rendered, rendered.Version)...)
	return show(rendered.Data, nil)
}

type renderNetworkConfCmd struct {
	master.NetworkConfFlags
	Network config.Flags `embed:"" group:"Config"`
}

func (c *renderNetworkConfCmd) Run() error {
	rendered, err := c.Network.Render(node.ConfExt, c.Network.Given())
	if err != nil {
		return err
	}
	return show(c.NetworkConf(rendered))
}

type renderStaticPodCmd struct{ master.StaticPodFlags }

func (c *renderStaticPodCmd) Run() error { return show(c.StaticPod()) }

type renderKubeManagerCmd struct{ master.ImageFlags }

func (c *renderKubeManagerCmd) Run() error {
	image, err := c.Image()
	return show(bytes.Replace(kubeManagerDaemonSet, []byte("image: contrail-kube-manager"), fmt.Appendf(nil, "image: %q", image), 1), err)
}

type renderKubeletCmd struct {
	KubeletVersion string `required:"" placeholder:"VERSION" help:"The kubelet's version, such as 1.23 or v1.34.3."`
	Runtime        string `default:"containerd" enum:"containerd,docker" placeholder:"NAME" help:"containerd or docker (default: ${default})."`
	BinDir         string `placeholder:"DIR" help:"Where the kubelet is to look for plugins (default: where they are installed on this machine, or /opt/cni/bin)."`
	ConfDir        string `default:"/etc/cni/net.d" placeholder:"DIR" help:"Where it is to look for configs (default: ${default})."`
}

var kubeletVersion = regexp.MustCompile(`^v?1\.(\d{1,3})([.+-].*)?$`)

func (c *renderKubeletCmd) Run() error {
	match := kubeletVersion.FindStringSubmatch(c.KubeletVersion)
	if match == nil {
		return fmt.Errorf("--kubelet-version: %q is not a version such as 1.23 or v1.34.3", c.KubeletVersion)
	}
	minor, _ := strconv.Atoi(match[1])
	hasDockershim := minor <= 23

	const endpoint = "--container-runtime-endpoint=unix:///run/containerd/containerd.sock\n"
	var flags string
	switch {
	case c.Runtime == "docker" && hasDockershim:
		flags = fmt.Sprintf("--network-plugin=cni\n--cni-bin-dir=%s\n--cni-conf-dir=%s\n", c.binDir(), c.ConfDir)
	case c.Runtime == "docker":
		return errors.New("a kubelet of 1.24 or later cannot use Docker by itself, and has no CNI flags; use --runtime containerd")
	case hasDockershim:
		flags = "--container-runtime=remote\n" + endpoint
	default:
		flags = endpoint
	}
	return show([]byte(flags), nil)
}

// binDir follows an install that took the folder of a containerd, which Docker brings with it.
func (c *renderKubeletCmd) binDir() string {
	installed := manifest.BinDirs(filepath.Join(c.ConfDir, node.UsualConfName))
	if len(installed) == 0 || slices.Contains(installed, node.UsualBinDir) {
		return cmp.Or(c.BinDir, node.UsualBinDir)
	}
	return cmp.Or(c.BinDir, installed[0])
}
