// Package upgrade_test has the released binary attach pods, and today's carry on with them.
package upgrade_test

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// envReleased names the folder of the released binaries, for the copies of this
// process that run in namespaces, where Go could not download anything.
const envReleased = "UPGRADE_TEST_RELEASED"

func TestMain(m *testing.M) {
	if os.Getenv(envReleased) == "" {
		if err := buildReleased(); err != nil {
			log.Fatal(err)
		}
	}
	m.Run()
}

func buildReleased() error {
	unpack := exec.Command("../../scripts/released.sh")
	unpack.Stderr = os.Stderr
	out, err := unpack.Output()
	if err != nil {
		return fmt.Errorf("unpack the release: %w", err)
	}
	source := strings.TrimSpace(string(out))
	bin := filepath.Join(source, "bin")
	build := exec.Command("go", "build", "-C", source, "-trimpath", "-buildvcs=false", "-ldflags=-s -w -X main.version=released", "-o", bin+"/",
		"./plugins/opencontrail", "./installer", "github.com/containernetworking/plugins/plugins/main/loopback")
	build.Env = append(build.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build the release in %s: %w\n%s", source, err, out)
	}
	return os.Setenv(envReleased, bin)
}
