package runtimeconf_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/opencontrail/cni/internal/runtimeconf"
)

const systemConfig = "/etc/containerd/config.toml"

// files maps a node's paths to their content.
type files map[string]string

func (f files) writeBelow(t *testing.T, root string) {
	t.Helper()
	for path, content := range f {
		path = filepath.Join(root, path)
		makeFolder(t, filepath.Dir(path))
		must(t, os.WriteFile(path, []byte(content), 0o644))
		t.Cleanup(func() { must(t, os.Remove(path)) })
	}
}

// makeFolder makes a folder and its parents until the test ends. An empty
// one that stayed, such as CRI-O's for drop-ins, would mislead a later test.
func makeFolder(t *testing.T, path string) {
	t.Helper()
	if _, err := os.Stat(path); err == nil {
		return
	}
	makeFolder(t, filepath.Dir(path))
	must(t, os.Mkdir(path, 0o755))
	t.Cleanup(func() { must(t, os.RemoveAll(path)) })
}

// root returns a node that has these files, and where nothing runs.
func (f files) root(t *testing.T) string {
	t.Helper()
	root := t.TempDir()
	f.writeBelow(t, root)
	return root
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func assertSame[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func find(t *testing.T, root string) runtimeconf.Runtime {
	t.Helper()
	runtime, err := runtimeconf.Find(root)
	must(t, err)
	return runtime
}

func testdata(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	must(t, err)
	return string(data)
}

// stateOf is some of what a release of containerd makes as it starts.
func stateOf(release string) files {
	state := files{"/run/containerd/io.containerd.grpc.v1.cri/.keep": ""}
	if strings.HasPrefix(release, "2.") {
		state["/run/containerd/io.containerd.sandbox.controller.v1.shim/.keep"] = ""
	}
	return state
}

func TestContainerdsDefaultConfigs(t *testing.T) {
	for release, newest := range map[string]string{"1.6.20": "1.0.0", "2.1.4": "", "2.4.3": ""} {
		t.Run(release, func(t *testing.T) {
			root := files{systemConfig: testdata(t, "containerd-"+release+".toml")}.root(t)
			stateOf(release).writeBelow(t, root)
			assertSame(t, runtimeconf.Runtime{
				Name: "containerd", Config: systemConfig, ConfDir: "/etc/cni/net.d", BinDirs: []string{"/opt/cni/bin"}, Newest: newest,
			}, find(t, root))
		})
	}
}

// Where a minor release differs from its neighbours, nothing on the node tells which one runs.
// docs/runtimes.md lists these.
var notFollowed = map[string][]string{
	"1.6.20": {"imports by a relative pattern"},
	"2.1.4":  {"version 1", "no version, and the section of version 2", "version 3, and the section of version 2"},
	"2.4.3":  {"version 3 with bin_dir", "bin_dir beside the default bin_dirs"},
}

func TestContainerdsConfigIsReadAsItLoggedIt(t *testing.T) {
	type settings struct {
		BinDirs             []string
		ConfDir             string
		MaxConfNum          int
		UseInternalLoopback bool
	}
	var cases []struct {
		Name   string
		Files  files
		Logged map[string]settings
	}
	must(t, json.Unmarshal([]byte(testdata(t, "containerd-logged.json")), &cases))
	for _, c := range cases {
		for release, logged := range c.Logged {
			t.Run(c.Name+" on "+release, func(t *testing.T) {
				root := stateOf(release).root(t)
				c.Files.writeBelow(t, filepath.Join(root, "/etc/containerd"))
				found := find(t, root)
				got := settings{found.BinDirs, found.ConfDir, found.ExtraConfigs + 1, found.OwnLoopback}
				if !slices.Contains(notFollowed[release], c.Name) {
					assertSame(t, logged, got)
				} else if cmp.Equal(logged, got) {
					t.Error("this is listed as a difference, and is none")
				}
			})
		}
	}
}

func TestContainerdsReleaseIsAGuessUntilItHasStarted(t *testing.T) {
	root := files{systemConfig: "version = 2"}.root(t)
	if found := find(t, root); found.Newest != "1.0.0" || !found.MaybeNewer {
		t.Errorf("before it has started: %+v", found)
	}
	stateOf("2.1.4").writeBelow(t, root)
	assertSame(t, "", find(t, root).Newest)
}

func TestLinksAreFollowedInsideTheRoot(t *testing.T) {
	root := files{"/var/snap/microk8s/7/args/containerd.toml": `plugins.cri.cni.bin_dir = "/snap/bin/"`}.root(t)
	must(t, os.Symlink("/var/snap/microk8s/7", filepath.Join(root, "/var/snap/microk8s/current")))
	assertSame(t, []string{"/snap/bin"}, find(t, root).BinDirs)
}

func TestBrokenConfigIsNamedAndNotQuoted(t *testing.T) {
	for name, c := range map[string]struct{ path, content, says string }{
		"no quotes":        {systemConfig, "version = 2\npassword = hunter2\n", systemConfig + " has a mistake in line 2"},
		"a key twice":      {systemConfig, "hunter2 = 1\nhunter2 = 2\n", systemConfig},
		"a wrong type":     {systemConfig, `version = "hunter2"`, systemConfig},
		"a missing import": {systemConfig, `imports = ["gone.toml"]`, "open /etc/containerd/gone.toml"},
		"CRI-O's drop-in":  {"/etc/crio/crio.conf.d/10-auth", `password = "hunter2`, "/etc/crio/crio.conf.d/10-auth"},
	} {
		t.Run(name, func(t *testing.T) {
			found, err := runtimeconf.Find(files{c.path: c.content}.root(t))
			if err == nil || !strings.Contains(err.Error(), c.says) || strings.Contains(err.Error(), "hunter") {
				t.Errorf("want an error with %q and no secret, got %v", c.says, err)
			}
			assertSame(t, runtimeconf.Runtime{ConfDir: "/etc/cni/net.d", BinDirs: []string{"/opt/cni/bin"}}, found)
		})
	}
}
