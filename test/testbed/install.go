package testbed

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/opencontrail/cni/internal/wholefile"
)

// Install runs the real installer with any further flags, sets Installed and
// Config from the file that it wrote, and returns what it printed.
func (n *Node) Install(flags ...string) (string, error) {
	if err := os.MkdirAll(n.root, 0o755); err != nil {
		return "", err
	}
	args := append([]string{"install", "--apiserver", APIAddress, "--root", n.root}, flags...)
	out, err := exec.Command(Installer, args...).CombinedOutput()
	if err != nil {
		return string(out), fmt.Errorf("opencontrail-installer %v: %w\n%s", args, err, out)
	}
	files, err := filepath.Glob(filepath.Join(n.root, ConfDir, "*opencontrail.conf*"))
	if err != nil || len(files) != 1 {
		return string(out), fmt.Errorf("want one installed config, found %q", files)
	}
	n.configFile = files[0]
	if n.Installed, err = os.ReadFile(n.configFile); err != nil {
		return string(out), err
	}
	n.Config = n.Installed.Version("1.1.0")
	return string(out), nil
}

// Configure makes a config the node's, and the one that calls send.
func (n *Node) Configure(t testing.TB, config Config) {
	t.Helper()
	n.ReplaceInstalled(t, config)
	n.Config = config
}

// ReplaceInstalled makes a config the node's, and leaves Config as it is.
func (n *Node) ReplaceInstalled(t testing.TB, config Config) {
	t.Helper()
	Must(t, os.MkdirAll(filepath.Dir(n.configFile), 0o755))
	Must(t, wholefile.Write(n.configFile, config, 0o644))
}

// RunConfigured runs a call with a config that the node has only while the call lasts.
func (n *Node) RunConfigured(t testing.TB, call *Call, config Config) error {
	t.Helper()
	n.ReplaceInstalled(t, config)
	defer n.ReplaceInstalled(t, n.Config)
	call.Config = config
	_, err := call.Run()
	return err
}
