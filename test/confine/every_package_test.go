package confine_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/testbed"
)

func TestEveryPackagesTestsAreConfined(t *testing.T) {
	t.Parallel()
	for _, dir := range []string{"../..", "../../kubectl"} {
		assertConfined(t, dir)
	}
}

func assertConfined(t *testing.T, moduleDir string) {
	t.Helper()
	const module = "github.com/opencontrail/cni"
	const format = `{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}} {{join .TestImports " "}} {{join .XTestImports " "}}{{end}}`
	out, err := exec.Command("go", "list", "-C", moduleDir, "-f", format, "./...").Output()
	testbed.Must(t, err)
	if len(out) == 0 {
		t.Fatal("go list found no package with tests")
	}
	for line := range strings.Lines(string(out)) {
		pkg, imports, _ := strings.Cut(line, " ")
		if !strings.Contains(imports, module+"/test/confine") && !strings.Contains(imports, module+"/test/testbed") {
			t.Errorf("the tests of %s could write to the machine; give it a main_test.go with: func init() { confine.Tests() }", pkg)
		}
	}
}
