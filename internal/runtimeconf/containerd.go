package runtimeconf

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontrail/cni/internal/nodefs"
)

const (
	systemContainerdConfig = "/etc/containerd/config.toml"
	systemContainerdSocket = "/run/containerd/containerd.sock"
	k3sConfig              = "/var/lib/rancher/k3s/agent/etc/containerd/config.toml"
)

// distributions bring a containerd of their own.
var distributions = []struct{ config, socket string }{
	{"/var/lib/rancher/rke2/agent/etc/containerd/config.toml", "/run/k3s/containerd/containerd.sock"},
	{k3sConfig, "/run/k3s/containerd/containerd.sock"},
	{"/var/snap/microk8s/current/args/containerd.toml", "/var/snap/microk8s/common/run/containerd.sock"},
	{"/etc/k0s/containerd.toml", "/run/k0s/containerd.sock"},
}

// criPlugins are the names under which disabled_plugins turns CRI off.
var criPlugins = []string{"cri", "io.containerd.grpc.v1.cri", "io.containerd.cri.v1.runtime"}

type containerdFile struct {
	Version  int      `toml:"version"`
	Imports  []string `toml:"imports"`
	Disabled []string `toml:"disabled_plugins"`
	State    string   `toml:"state"`
	GRPC     listener `toml:"grpc"`
	Plugins  struct {
		// The section of CRI, by the config version that brought its name.
		V1   *criSection `toml:"cri"`
		V2   *criSection `toml:"io.containerd.grpc.v1.cri"`
		V3   *criSection `toml:"io.containerd.cri.v1.runtime"`
		GRPC listener    `toml:"io.containerd.server.v1.grpc"`
	} `toml:"plugins"`
}

type listener struct {
	Address string `toml:"address"`
}

type criSection struct {
	CNI cniSettings `toml:"cni"`
}

// cniSettings has nil for a key that is not set, since an empty value replaces an earlier one too.
type cniSettings struct {
	BinDir           *string   `toml:"bin_dir"`
	BinDirs          *[]string `toml:"bin_dirs"`
	ConfDir          *string   `toml:"conf_dir"`
	MaxConfNum       *int      `toml:"max_conf_num"`
	InternalLoopback *bool     `toml:"use_internal_loopback"`
}

func containerdConfig(p process) string {
	if p.ofK3s { // k3s blanks its containerd's command line
		return p.flagOr(k3sConfig, "config", "c")
	}
	return p.flagOr(systemContainerdConfig, "config", "c")
}

func readContainerd(node nodefs.Root, p process) candidate {
	path := containerdConfig(p)
	files, err := readWithImports(node, path)
	c := candidate{socket: systemContainerdSocket}
	if err != nil {
		c.err = fmt.Errorf("read containerd's config: %w", err)
	}
	version, state := 1, ""
	for _, file := range files {
		version, state = cmp.Or(file.Version, version), cmp.Or(file.State, state)
		c.socket = cmp.Or(file.Plugins.GRPC.Address, file.GRPC.Address, c.socket)
		c.noCRI = c.noCRI || slices.ContainsFunc(file.Disabled, func(name string) bool { return slices.Contains(criPlugins, name) })
	}
	c.socket = p.flagOr(c.socket, "address", "a")
	major := containerdMajor(node, cmp.Or(p.flag("state"), state, filepath.Dir(c.socket)))

	if major == 2 || major == 0 && version >= 3 {
		c.Runtime = mergeAsContainerd2(files).runtime()
	} else {
		c.Runtime = mergeAsContainerd1(files, version).runtime()
		c.Newest, c.MaybeNewer = "1.0.0", major == 0
	}
	c.Config = path
	if len(files) == 0 {
		c.Config = "its defaults"
	}
	return c
}

// containerdMajor tells 1.x from 2.x by the folders that each makes as it starts, or returns 0.
// Both read a config of version 2, and the program itself may not run in our container.
func containerdMajor(node nodefs.Root, state string) int {
	switch {
	case node.Exists(filepath.Join(state, "io.containerd.sandbox.controller.v1.shim")):
		return 2
	case node.Exists(filepath.Join(state, "io.containerd.grpc.v1.cri")): // made after that one
		return 1
	}
	return 0
}

// readWithImports returns the files in containerd's order, breadth first. A later one wins.
func readWithImports(node nodefs.Root, main string) (files []containerdFile, err error) {
	if main == systemContainerdConfig && !node.Exists(main) {
		return nil, nil
	}
	paths := []string{main}
	for i := 0; i < len(paths); i++ {
		var file containerdFile
		if err := readTOML(node, paths[i], &file); err != nil {
			return files, err
		}
		files = append(files, file)
		for _, path := range importedBy(node, paths[i], file.Imports) {
			if !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return files, nil
}

func importedBy(node nodefs.Root, parent string, imports []string) (paths []string) {
	for _, path := range imports {
		if !filepath.IsAbs(path) {
			path = filepath.Join(filepath.Dir(parent), path)
		}
		if strings.Contains(path, "*") {
			paths = append(paths, node.Glob(path)...)
		} else {
			paths = append(paths, filepath.Clean(path))
		}
	}
	return paths
}

// mergeAsContainerd1 takes the last file that has a section for CRI, even one that says nothing of CNI.
func mergeAsContainerd1(files []containerdFile, version int) (merged cniSettings) {
	for _, file := range files {
		section := file.Plugins.V2
		if version == 1 {
			section = file.Plugins.V1
		}
		if section != nil {
			merged = cniSettings{BinDir: section.CNI.BinDir, ConfDir: section.CNI.ConfDir, MaxConfNum: section.CNI.MaxConfNum}
		}
	}
	return merged
}

// mergeAsContainerd2 merges key by key, after moving those of the older sections to the newest.
func mergeAsContainerd2(files []containerdFile) (merged cniSettings) {
	for _, file := range files {
		if file.Plugins.V1 != nil && file.Version <= 1 {
			merged.apply(file.Plugins.V1.CNI.migrated())
		}
		if file.Plugins.V2 != nil && file.Version <= 3 {
			merged.apply(file.Plugins.V2.CNI.migrated())
		}
		if file.Plugins.V3 != nil {
			settings := file.Plugins.V3.CNI
			if file.Version >= 4 {
				settings.BinDir = nil
			}
			merged.apply(settings)
		}
	}
	return merged
}

func (s cniSettings) migrated() cniSettings {
	if s.BinDir != nil && s.BinDirs == nil {
		s.BinDirs = &[]string{*s.BinDir}
	}
	s.BinDir = nil
	return s
}

func (s *cniSettings) apply(later cniSettings) {
	s.BinDir = cmp.Or(later.BinDir, s.BinDir)
	s.BinDirs = cmp.Or(later.BinDirs, s.BinDirs)
	s.ConfDir = cmp.Or(later.ConfDir, s.ConfDir)
	s.MaxConfNum = cmp.Or(later.MaxConfNum, s.MaxConfNum)
	s.InternalLoopback = cmp.Or(later.InternalLoopback, s.InternalLoopback)
}

func (s cniSettings) runtime() Runtime {
	r := Runtime{
		Name:        Containerd,
		ConfDir:     valueOr(s.ConfDir, ""),
		BinDirs:     valueOr(s.BinDirs, nil),
		OwnLoopback: valueOr(s.InternalLoopback, false),
	}
	// containerd refuses to start with both keys, unless bin_dirs is the default.
	if dir := valueOr(s.BinDir, ""); dir != "" {
		r.BinDirs = []string{dir}
	}
	r.ExtraConfigs = valueOr(s.MaxConfNum, 1) - 1
	if r.ExtraConfigs < 0 { // no limit
		r.ExtraConfigs = math.MaxInt
	}
	return r
}

func valueOr[T any](set *T, unset T) T {
	if set == nil {
		return unset
	}
	return *set
}
