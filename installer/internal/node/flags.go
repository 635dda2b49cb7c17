package node

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/opencontrail/cni/internal/runtimeconf"
)

// The usual folders, and the config's usual name.
const (
	UsualBinDir   = runtimeconf.UsualBinDir
	UsualConfDir  = runtimeconf.UsualConfDir
	UsualConfName = "11-opencontrail.conf"
)

// SecretsDir holds the secrets that a config names. It is inside the config
// folder, which the DaemonSet mounts already. Runtimes pass over it.
const SecretsDir = "opencontrail.d"

// The two endings that our config can have.
const (
	ConfExt     = ".conf"
	ConflistExt = ".conflist"
)

// The roles other than a plain node's. Podman gets the plugin as a netavark driver, and no config.
const (
	RoleMaster = "master"
	RolePodman = "podman"
)

// Flags say where a node keeps its files.
type Flags struct {
	Root     string `default:"/" placeholder:"DIR" help:"Treat DIR as the node's root folder (default: ${default})."`
	NodeView string `placeholder:"DIR" help:"In a DaemonSet: where the whole node is mounted, when --root has only the folders to write in."`
	BinDir   string `placeholder:"DIR" help:"Where the plugins go (default: where the runtime looks, or /opt/cni/bin)."`
	ConfDir  string `placeholder:"DIR" help:"Where the config goes (default: where the runtime looks, or /etc/cni/net.d)."`
	ConfNameFlag
	Role string `default:"node" enum:"node,master,podman" placeholder:"ROLE" help:"node; master to add the files of Contrail 3's kube-network-manager; or podman for only the driver of podman 5 (default: ${default})."`
}

// ConfNameFlag is also for a command that opens no node.
type ConfNameFlag struct {
	ConfName string `default:"${confName}" placeholder:"FILE" help:"The config's file name. One that ends in .conflist gets a conflist (default: ${default})."`
}

// CheckConfName refuses a name that no runtime would load.
func (f ConfNameFlag) CheckConfName() error {
	ext := filepath.Ext(f.ConfName)
	if strings.HasPrefix(f.ConfName, ".") || strings.Contains(f.ConfName, "/") || ext != ConfExt && ext != ConflistExt {
		return fmt.Errorf("--conf-name: %q must be a file name that ends in %s or %s and does not start with a dot", f.ConfName, ConfExt, ConflistExt)
	}
	return nil
}

func (f Flags) check() error {
	if f.Root == "" {
		return errors.New("--root is empty; the running system's root is /")
	}
	for _, dir := range []string{f.Root, f.NodeView, f.BinDir, f.ConfDir} {
		if strings.ContainsFunc(dir, unicode.IsControl) {
			return fmt.Errorf("the folder %q has a control character; were the settings saved with CRLF line endings?", dir)
		}
	}
	for _, dir := range []struct{ flag, path string }{{"--bin-dir", f.BinDir}, {"--conf-dir", f.ConfDir}} {
		if dir.path != "" && !filepath.IsAbs(dir.path) {
			return fmt.Errorf("%s: %q is not an absolute path", dir.flag, dir.path)
		}
	}
	return f.CheckConfName()
}

// Stem is a config's name without its ending. It names a network in the manifest.
func Stem(name string) string { return strings.TrimSuffix(name, filepath.Ext(name)) }
