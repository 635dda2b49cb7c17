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

// releases are the released commits, oldest first.
var releases = []string{"89e213e", "0de29f4"}

// envReleased, with a commit after it, names the folder of that release's binaries. That is
// for the copies of this process that run in namespaces, where Go could not download anything.
const envReleased = "UPGRADE_TEST_RELEASED_"

func releasedProgram(commit, name string) string {
	return filepath.Join(os.Getenv(envReleased+commit), name)
}

func TestMain(m *testing.M) {
	for _, commit := range releases {
		if os.Getenv(envReleased+commit) != "" {
			continue
		}
		if err := buildReleased(commit); err != nil {
			log.Fatal(err)
		}
	}
	m.Run()
}

func buildReleased(commit string) error {
	unpack := exec.Command("../../scripts/released.sh", commit)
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
	return os.Setenv(envReleased+commit, bin)
}
