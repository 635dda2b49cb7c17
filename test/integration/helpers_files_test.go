package integration

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/testbed"
)

const (
	configFile = testbed.ConfDir + "/11-opencontrail.conf"
	recordsDir = testbed.StateDir + "/attachments"
	pendingDir = testbed.StateDir + "/owed"
	// unplugNotes matches the files whose time is that of a port's last DELETE.
	unplugNotes = testbed.RunDir + "/unplugged/*"
)

func portFile(s *testbed.Sandbox) string { return filepath.Join(testbed.PortsDir, s.VMI()) }

// attachmentKey names the sandbox's eth0 on the installed network.
func attachmentKey(s *testbed.Sandbox) string { return "opencontrail:" + s.ContainerID + ":eth0" }

func recordFile(s *testbed.Sandbox) string { return filepath.Join(recordsDir, attachmentKey(s)) }

func overwrite(t *testing.T, content string, paths ...string) {
	t.Helper()
	for _, path := range paths {
		testbed.Must(t, errors.Join(os.Remove(path), os.WriteFile(path, []byte(content), 0o644)))
	}
}

// entries lists the paths in the folders, temporary files included.
func entries(t *testing.T, dirs ...string) []string {
	t.Helper()
	var paths []string
	for _, dir := range dirs {
		found, err := filepath.Glob(dir + "/*")
		testbed.Must(t, err)
		paths = append(paths, found...)
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == testbed.PortsDir+"/vm" })
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// assertFilesWhole demands that each record and port file under its final name is complete.
func assertFilesWhole(t *testing.T) {
	t.Helper()
	for _, path := range entries(t, recordsDir, testbed.PortsDir) {
		if data, _ := os.ReadFile(path); !strings.HasPrefix(filepath.Base(path), ".") && !json.Valid(data) {
			t.Fatalf("%s is not whole: %q", path, data)
		}
	}
}

// writeFile also makes the folder.
func writeFile[Content ~string | ~[]byte](t *testing.T, path string, content Content) {
	t.Helper()
	testbed.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	testbed.Must(t, os.WriteFile(path, []byte(content), 0o644))
}

func stateFiles(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(testbed.StateDir, pattern))
	testbed.Must(t, err)
	return paths
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	testbed.Must(t, err)
	return string(data)
}

// filesUnder maps each file's path to its content.
func filesUnder(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	testbed.Must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path] = readFile(t, path)
		}
		return err
	}))
	return files
}

// setMachineID replaces the node's own file, which package confine has made.
func setMachineID(t *testing.T, id string) {
	t.Helper()
	writeFile(t, "/etc/machine-id", id+"\n")
}
