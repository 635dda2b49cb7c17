package integration

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// releasedCommits are the released commits, oldest first.
var releasedCommits = []string{"89e213e", "0de29f4"}

// releasedProgram is there once the test has called buildReleases.
func releasedProgram(commit, name string) string { return cached("released", commit, "bin", name) }

var buildReleases = buildOnce(func() error {
	for _, commit := range releasedCommits {
		if err := buildRelease(commit); err != nil {
			return err
		}
	}
	return nil
})

func buildRelease(commit string) error {
	unpack := exec.Command("../../scripts/released.sh", commit)
	unpack.Stderr = os.Stderr
	out, err := unpack.Output()
	if err != nil {
		return fmt.Errorf("unpack the release: %w", err)
	}
	source := strings.TrimSpace(string(out))
	return goBuild(source, "-trimpath", "-ldflags=-s -w -X main.version=released", "-o", source+"/bin/",
		"./plugins/opencontrail", "./installer", "github.com/containernetworking/plugins/plugins/main/loopback")
}
