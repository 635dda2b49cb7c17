package program_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/opencontrail/cni/internal/program"
)

const answer = `echo '{"supportedVersions": ["0.3.1", "1.0.0"]}'` + "\n"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWhatIsWrongWithAProgram(t *testing.T) {
	shell, err := os.ReadFile("/bin/sh")
	must(t, err)
	root := t.TempDir()
	for name, content := range map[string]string{
		"cut": string(shell[:len(shell)-1]), "empty": "", "no-shell": "#!/no/shell\n",
		"failing": "#!/bin/sh\necho broken >&2\nexit 3\n", "silent": "#!/bin/sh\n",
	} {
		must(t, os.WriteFile(filepath.Join(root, name), []byte(content), 0o755))
	}
	must(t, os.WriteFile(filepath.Join(root, "plain"), []byte("#!/bin/sh\n"+answer), 0o644))
	must(t, os.Symlink("/loop", filepath.Join(root, "loop")))
	must(t, os.Symlink("/bin/sh", filepath.Join(root, "outside"))) // which the node lacks

	for name, want := range map[string]error{
		"absent": program.ErrMissing, "outside": program.ErrMissing, "loop": program.ErrLoop, "plain": program.ErrNotExecutable,
		"cut": program.ErrNotWhole, "empty": program.ErrNotWhole, "no-shell": program.ErrCannotRunHere,
	} {
		if _, err := program.Versions(t.Context(), root, "/"+name); !errors.Is(err, want) {
			t.Errorf("%s: want %q, got %v", name, want, err)
		}
	}
	for name, want := range map[string]string{"failing": `exit status 3, saying "broken`, "silent": "lists no CNI version"} {
		if _, err := program.Versions(t.Context(), root, "/"+name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: want %q, got %v", name, want, err)
		}
	}
}

func TestProgramIsRunAgainOnlyWhenItHasChanged(t *testing.T) {
	dir := t.TempDir()
	path, runs := filepath.Join(dir, "plugin"), filepath.Join(dir, "runs")
	ask := func(wantRuns int, want ...string) {
		t.Helper()
		versions, err := program.Versions(t.Context(), "/", path)
		must(t, err)
		log, err := os.ReadFile(runs)
		must(t, err)
		if len(log) != wantRuns || !slices.Equal(versions, want) {
			t.Errorf("want %q after %d runs, got %q after %d", want, wantRuns, versions, len(log))
		}
	}
	script := "#!/bin/sh\necho >>" + runs + "\n" + answer
	must(t, os.WriteFile(path, []byte(script), 0o755))
	ask(1, "0.3.1", "1.0.0")
	ask(1, "0.3.1", "1.0.0")

	must(t, os.WriteFile(path+".new", []byte(strings.Replace(script, "1.0.0", "1.1.0", 1)), 0o755))
	must(t, os.Rename(path+".new", path))
	ask(2, "0.3.1", "1.1.0")
}

func TestFailureToAnswerIsNotRemembered(t *testing.T) {
	dir := t.TempDir()
	path, mended := filepath.Join(dir, "plugin"), filepath.Join(dir, "mended")
	must(t, os.WriteFile(path, []byte("#!/bin/sh -e\ntest -e "+mended+"\n"+answer), 0o755))
	if _, err := program.Versions(t.Context(), "/", path); err == nil {
		t.Error("it has answered")
	}
	must(t, os.WriteFile(mended, nil, 0o644))
	_, err := program.Versions(t.Context(), "/", path)
	must(t, err)
}
