package wholefile_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/opencontrail/cni/internal/wholefile"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantEntries(t *testing.T, dir string, count int) {
	t.Helper()
	if entries, _ := os.ReadDir(dir); len(entries) != count {
		t.Errorf("the folder holds %v, want %d entries", entries, count)
	}
}

func TestWriteIgnoresUmaskAndSymlinks(t *testing.T) {
	dir := t.TempDir()
	victim, path := filepath.Join(dir, "victim"), filepath.Join(dir, "a.conf")
	must(t, os.WriteFile(victim, []byte("theirs"), 0o600))
	must(t, os.Symlink(victim, path))
	must(t, os.Symlink(victim, wholefile.TempPath(path)))
	defer syscall.Umask(syscall.Umask(0o077))

	must(t, wholefile.Write(path, []byte("ours"), 0o644))

	if info, _ := os.Lstat(path); info.Mode() != 0o644 {
		t.Errorf("mode %v, want a regular file with 0644", info.Mode())
	}
	for file, want := range map[string]string{path: "ours", victim: "theirs"} {
		if got, _ := os.ReadFile(file); string(got) != want {
			t.Errorf("%s holds %q, want %q", file, got, want)
		}
	}
	wantEntries(t, dir, 2)
}

func TestFailedWriteLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	must(t, os.MkdirAll(filepath.Join(dir, "taken", "child"), 0o755))
	if wholefile.Write(filepath.Join(dir, "taken"), nil, 0o644) == nil {
		t.Error("a file replaced a folder")
	}
	wantEntries(t, dir, 1)
}

func TestRemoveClearsAKilledWrite(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "port")
	must(t, os.WriteFile(wholefile.TempPath(path), []byte("{"), 0o600))
	must(t, wholefile.Remove(path))
	wantEntries(t, dir, 0)
	must(t, wholefile.Remove(path))
}
