package testbed

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/test/confine"
)

// Packages for Options.Tools. Any other main package of this module, or with a
// tool line in go.mod, serves too.
const (
	CNITool   = "github.com/containernetworking/cni/cnitool"
	PTP       = "github.com/containernetworking/plugins/plugins/main/ptp"
	Static    = "github.com/containernetworking/plugins/plugins/ipam/static"
	Bandwidth = "github.com/containernetworking/plugins/plugins/meta/bandwidth"
	Tuning    = "github.com/containernetworking/plugins/plugins/meta/tuning"
	SBR       = "github.com/containernetworking/plugins/plugins/meta/sbr"
)

// product maps the packages of the shipped binaries to their names.
var product = map[string]string{
	"./plugins/opencontrail": "opencontrail",
	"./monitor":              "opencontrail-monitor",
	"./installer":            "opencontrail-installer",
	"github.com/containernetworking/plugins/plugins/main/loopback": "loopback",
	"github.com/containernetworking/plugins/plugins/meta/portmap":  "portmap",
}

// Checkout returns the root of the module in which the process runs.
func Checkout() (string, error) { return confine.Checkout() }

// lockCache locks the folder of built binaries, which the test processes of
// all packages share, so that each binary is linked only when it has changed.
func lockCache(how int) (dir string, unlock func(), err error) {
	checkout, err := Checkout()
	if err != nil {
		return "", nil, err
	}
	dir = filepath.Join(checkout, ".cache", "testbed")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", nil, err
	}
	folder, err := os.Open(dir)
	if err != nil {
		return "", nil, err
	}
	if err := unix.Flock(int(folder.Fd()), how); err != nil {
		folder.Close()
		return "", nil, fmt.Errorf("lock %s: %w", dir, err)
	}
	return dir, func() { folder.Close() }, nil
}

var built struct {
	sync.Mutex
	packages []string
}

// build runs outside the namespaces, where Go can still download modules.
func build(opts Options) error {
	packages := slices.Clone(opts.Tools)
	if opts.Prebuilt == "" {
		for pkg := range product {
			packages = append(packages, pkg)
		}
	}
	built.Lock()
	defer built.Unlock()
	packages = slices.DeleteFunc(packages, func(pkg string) bool { return slices.Contains(built.packages, pkg) })
	if len(packages) == 0 {
		return nil
	}
	cache, unlock, err := lockCache(unix.LOCK_EX)
	if err != nil {
		return err
	}
	defer unlock()
	cmd := exec.Command("go", append([]string{"build", "-trimpath", "-tags=nethttpomithttp2", "-ldflags=-s -w", "-o", cache + "/"}, packages...)...)
	cmd.Dir = filepath.Join(cache, "..", "..")
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, out)
	}
	built.packages = append(built.packages, packages...)
	return nil
}

// copyBinaries gives the node copies, which no later build can disturb.
func (n *Node) copyBinaries(opts Options) error {
	var cache string
	if opts.Prebuilt == "" || len(opts.Tools) > 0 {
		dir, unlock, err := lockCache(unix.LOCK_SH)
		if err != nil {
			return err
		}
		defer unlock()
		cache = dir
	}
	var errs []error
	for pkg, name := range product {
		source := filepath.Join(cache, path.Base(pkg))
		if opts.Prebuilt != "" {
			source = filepath.Join(opts.Prebuilt, name)
		}
		errs = append(errs, copyProgram(source, filepath.Join(BuildDir, name)))
	}
	for _, pkg := range opts.Tools {
		errs = append(errs, copyProgram(filepath.Join(cache, path.Base(pkg)), n.Tool(pkg)))
	}
	return errors.Join(errs...)
}

func copyProgram(source, target string) error {
	data, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	return os.WriteFile(target, data, 0o755)
}

// Tool returns the path of one of Options.Tools.
func (n *Node) Tool(pkg string) string { return filepath.Join(toolDir, path.Base(pkg)) }
