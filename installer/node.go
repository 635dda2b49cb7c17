package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"unicode"

	securejoin "github.com/cyphar/filepath-securejoin"
	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/internal/netconf"
)

const (
	defaultConfName = "11-opencontrail.conf"
	defaultBinDir   = "/opt/cni/bin"
	defaultConfDir  = "/etc/cni/net.d"

	loopbackName = "loopback"
	portmapName  = "portmap"
	confExt      = ".conf"
	conflistExt  = ".conflist"

	// The static pod mounts this folder at the same path, so it is no setting.
	kubernetesDir = "/etc/kubernetes"
)

// nodeFlags say where a node keeps its files.
type nodeFlags struct {
	Root string `default:"/" placeholder:"DIR" help:"Treat DIR as the node's root folder (default: ${default})."`
	dirFlags
	confNameFlag
	Role string `default:"node" enum:"node,master,podman" placeholder:"ROLE" help:"node; master to add the files of Contrail 3's kube-network-manager; or podman for only the driver of podman 5 (default: ${default})."`
}

type dirFlags struct {
	BinDir  string `default:"${binDir}" placeholder:"DIR" help:"Where the runtime looks for plugins (default: ${default})."`
	ConfDir string `default:"/etc/cni/net.d" placeholder:"DIR" help:"Where the runtime looks for configs (default: ${default})."`
}

type confNameFlag struct {
	ConfName string `default:"${confName}" placeholder:"FILE" help:"The config's file name. One that ends in .conflist gets a conflist (default: ${default})."`
}

func (f confNameFlag) check() error {
	ext := filepath.Ext(f.ConfName)
	if strings.HasPrefix(f.ConfName, ".") || strings.Contains(f.ConfName, "/") || ext != confExt && ext != conflistExt {
		return fmt.Errorf("--conf-name: %q must be a file name that ends in %s or %s and does not start with a dot", f.ConfName, confExt, conflistExt)
	}
	return nil
}

// node holds a node's folders as this process reaches them.
type node struct {
	root                   string
	binDir, confDir        string
	masterDir, manifestDir string // empty unless the role is master
	confStem               string
	givenConfDir           string // as the node itself has it
}

// open resolves the folders anew on every call, since an upgrade of k3s
// repoints the symlink that leads to its plugins.
func (f nodeFlags) open() (*node, error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	if f.Root == "" {
		return nil, errors.New("--root is empty; the running system's root is /")
	}
	for _, dir := range []string{f.Root, f.BinDir, f.ConfDir} {
		if strings.ContainsFunc(dir, unicode.IsControl) {
			return nil, fmt.Errorf("the folder %q has a control character; were the settings saved with CRLF line endings?", dir)
		}
	}
	root, err := filepath.Abs(f.Root)
	if err != nil {
		return nil, err
	}
	n := &node{root: root, givenConfDir: filepath.Clean(f.ConfDir), confStem: strings.TrimSuffix(f.ConfName, filepath.Ext(f.ConfName))}
	if n.binDir, err = n.resolve(f.pluginDir(root)); err != nil {
		return nil, fmt.Errorf("--bin-dir: %w", err)
	}
	if n.confDir, err = n.resolve(f.ConfDir); err != nil {
		return nil, fmt.Errorf("--conf-dir: %w", err)
	}
	if f.Role == "master" {
		if n.masterDir, err = n.resolve(kubernetesDir); err != nil {
			return nil, err
		}
		if n.manifestDir, err = n.resolve(kubernetesDir + "/manifests"); err != nil {
			return nil, err
		}
	}
	return n, nil
}

// resolve follows symlinks as the node itself would, so that an absolute one
// does not lead out of the root.
func (n *node) resolve(path string) (string, error) {
	if !filepath.IsAbs(path) {
		return "", fmt.Errorf("%q is not an absolute path", path)
	}
	return securejoin.SecureJoin(n.root, path)
}

// follow returns the file that the node runs or reads when it opens path,
// which already starts with the root.
func (n *node) follow(path string) (string, error) {
	return securejoin.SecureJoin(n.root, strings.TrimPrefix(path, n.root))
}

func (n *node) bin(name string) string { return filepath.Join(n.binDir, name) }
func (n *node) plugin() string         { return n.bin(netconf.Type) }
func (n *node) official() string       { return n.bin(netconf.OfficialType) }
func (n *node) conf(ext string) string { return filepath.Join(n.confDir, n.confStem+ext) }

func (n *node) hasReadOnlyBinDir() bool {
	return errors.Is(unix.Access(n.binDir, unix.W_OK), unix.EROFS)
}

// lacksOurPlugin reports whether the binaries show no sign of an earlier install.
func (n *node) lacksOurPlugin() bool {
	if exists(n.plugin()) || exists(keptPlugin(n.plugin())) {
		return false
	}
	official, _ := inspect(n.official())
	return !official.isOurs()
}
