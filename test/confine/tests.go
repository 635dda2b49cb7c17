package confine

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Tests confines a package's tests. Call it from an init function in a test
// file. It returns only in a confined process. The paths are added to Access.Read.
func Tests(read ...string) {
	if Inside() {
		return
	}
	access, err := testAccess()
	if err != nil {
		Exit(err)
	}
	access.Read = append(access.Read, read...)
	Restart(access)
}

// TestsThatBuild is Tests for a package whose tests run "go build". They keep
// the machine's network, and may write to Go's caches and the checkout's .cache.
func TestsThatBuild() {
	if Inside() {
		return
	}
	access, err := buildAccess()
	if err != nil {
		Exit(err)
	}
	Restart(access)
}

func testAccess() (Access, error) {
	// A test binary that was copied elsewhere has no checkout to keep in sight.
	checkout, _ := Checkout()
	outputs, err := TestOutputs(os.Args[1:])
	return Access{Read: []string{checkout}, Write: outputs}, err
}

func buildAccess() (Access, error) {
	access, errAccess := testAccess()
	checkout, errCheckout := Checkout()
	if err := errors.Join(errAccess, errCheckout); err != nil {
		return Access{}, err
	}
	out, err := exec.Command("go", "env", "GOROOT", "GOENV", "GOPATH", "GOCACHE", "GOMODCACHE").Output()
	if err != nil {
		return Access{}, fmt.Errorf("go env: %w", err)
	}
	values := strings.Split(string(out), "\n")
	goRoot, goEnv, goPath, buildCache, moduleCache := values[0], values[1], filepath.SplitList(values[2]), values[3], values[4]

	caches := []string{filepath.Join(checkout, ".cache"), buildCache, moduleCache}
	if len(goPath) > 0 {
		caches = append(caches, filepath.Join(goPath[0], "pkg", "sumdb"))
	}
	for _, cache := range caches {
		// A cache that cannot be made here cannot be made inside either, and Go says so if it needs it.
		if os.MkdirAll(cache, 0o755) == nil {
			access.Write = append(access.Write, cache)
		}
	}
	access.Read = append(access.Read, goRoot, goEnv, os.Getenv("SSL_CERT_FILE"))
	access.Network = true
	return access, nil
}

// Checkout returns the root of the checkout in which the process runs.
func Checkout() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != "/"; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "test", "testbed")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("the test bed must be run from inside the checkout")
}
