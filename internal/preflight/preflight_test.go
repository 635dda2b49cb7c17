package preflight_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/opencontrail/cni/internal/preflight"
	"github.com/opencontrail/cni/internal/runtimeconf"
)

// These tests are of the installer's view, from below a root. Those in test/integration
// hold doctor and /readyz to real runtimes and programs.

const (
	confFile   = "/etc/cni/net.d/11-opencontrail.conf"
	listFile   = confFile + "list"
	multusFile = "/etc/cni/net.d/00-multus.conf"
)

type files map[string]string

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// speaking is a plugin that answers VERSION.
func speaking(versions ...string) string {
	return `#!/bin/sh
[ "$1" = --version ] && echo opencontrail v1 || echo '{"supportedVersions": ["` + strings.Join(versions, `", "`) + `"]}'`
}

func ours(cniVersion string) string {
	return fmt.Sprintf(`{"cniVersion": %q, "name": "pods", "type": "opencontrail", "contrail": {}}`, cniVersion)
}

func chain(cniVersion, second string) string {
	return fmt.Sprintf(`{"cniVersion": %q, "name": "pods", "plugins": [{"type": "opencontrail"}, {"type": %q}]}`, cniVersion, second)
}

func multus(kind, cniVersion, keys string) string {
	return fmt.Sprintf(`{"cniVersion": %q, "name": "multus-cni-network", "type": %q, %s}`, cniVersion, kind, keys)
}

// newNode has sound programs, but for "old", unless more replaces them.
func newNode(t *testing.T, runtime runtimeconf.Runtime, more files) preflight.Node {
	t.Helper()
	root := t.TempDir()
	programs := files{"/opt/cni/bin/old": speaking("0.3.1")}
	for _, name := range []string{"opencontrail", "loopback", "bridge", "multus", "multus-shim"} {
		programs["/opt/cni/bin/"+name] = speaking("0.3.1", "0.4.0", "1.0.0", "1.1.0")
	}
	for _, set := range []files{programs, more} {
		for path, content := range set {
			must(t, os.MkdirAll(filepath.Join(root, filepath.Dir(path)), 0o755))
			must(t, os.WriteFile(filepath.Join(root, path), []byte(content), 0o755))
		}
	}
	runtime.ConfDir = "/etc/cni/net.d"
	if runtime.BinDirs == nil {
		runtime.BinDirs = []string{"/first", "/opt/cni/bin"}
	}
	return preflight.Node{Root: root, Runtime: runtime}
}

// assertVerdict wants the worst finding to be of that kind, which is "stops" or a status, and to say something.
func assertVerdict(t *testing.T, findings []preflight.Finding, want, says string) {
	t.Helper()
	for _, kind := range []string{"stops", "fail", "warn", "ok"} {
		worst := slices.DeleteFunc(slices.Clone(findings), func(f preflight.Finding) bool {
			return f.Status != kind && (kind != "stops" || !f.StopsPods)
		})
		if len(worst) > 0 || kind == "ok" {
			if kind != want || !strings.Contains(fmt.Sprint(worst), says) {
				t.Errorf("want %s with %q, got %+v", want, says, findings)
			}
			return
		}
	}
}

func TestWhetherAConfigCouldRun(t *testing.T) {
	type runtime = runtimeconf.Runtime
	const named = `"clusterNetwork": "/host` + confFile + `"`
	for name, c := range map[string]struct {
		runtime      runtime
		files        files
		path, config string
		want, says   string
	}{
		"sound":                  {runtime{}, nil, listFile, chain("1.0.0", "bridge"), "ok", "/opt/cni/bin/bridge works"},
		"a misspelt program":     {runtime{}, nil, listFile, chain("1.0.0", "bandwdth"), "stops", "/opt/cni/bin/bandwdth is missing"},
		"one that is coming":     {runtime{}, nil, listFile, chain("1.0.0", "portmap"), "ok", ""},
		"an old program":         {runtime{}, nil, listFile, chain("1.0.0", "old"), "stops", "old does not support CNI 1.0.0"},
		"an earlier folder's":    {runtime{}, files{"/first/bridge": "text"}, listFile, chain("1.0.0", "bridge"), "stops", "/first/bridge does not work"},
		"a list named .conf":     {runtime{}, nil, confFile, chain("1.0.0", "bridge"), "stops", "end in .conflist"},
		"a list with no name":    {runtime{}, nil, listFile, `{"plugins": [{"type": "bridge"}]}`, "stops", `no "name"`},
		"a broken loopback":      {runtime{}, files{"/opt/cni/bin/loopback": ""}, confFile, ours("1.0.0"), "stops", "loopback"},
		"that nothing calls":     {runtime{OwnLoopback: true}, files{"/opt/cni/bin/loopback": ""}, confFile, ours("1.0.0"), "ok", ""},
		"too new for a runtime":  {runtime{Newest: "1.0.0"}, nil, confFile, ours("1.1.0"), "stops", "--cni-version 1.0.0"},
		"perhaps too new for it": {runtime{Newest: "1.0.0", MaybeNewer: true}, nil, confFile, ours("1.1.0"), "warn", "may be too old"},

		"cniVersions": {runtime{}, nil, listFile,
			`{"cniVersion": "0.3.1", "cniVersions": ["1.0.0", "9.0.0"], "name": "a", "plugins": [{"type": "old"}]}`, "stops", "CNI 1.0.0"},
		"cniVersions, which containerd 1 ignores": {runtime{Newest: "1.0.0"}, nil, listFile,
			`{"cniVersion": "0.3.1", "cniVersions": ["1.0.0"], "name": "a", "plugins": [{"type": "old"}]}`, "ok", ""},
		"a plugin in the network's folder": {runtime{}, files{"/etc/cni/net.d/pods/a.conf": `{"type": "gone"}`}, listFile,
			chain("1.0.0", "bridge"), "stops", "gone is missing"},
		"loadOnlyInlinedPlugins": {runtime{}, files{"/etc/cni/net.d/pods/a.conf": `{"type": "gone"}`}, listFile,
			`{"cniVersion": "1.0.0", "name": "pods", "loadOnlyInlinedPlugins": true, "plugins": [{"type": "bridge"}]}`, "ok", ""},

		"too old for the thick Multus": {runtime{}, files{multusFile: multus("multus-shim", "0.4.0", named)}, confFile, ours("0.3.1"), "stops", "--cni-version 0.4.0"},
		"also as a list":               {runtime{}, files{multusFile: multus("multus-shim", "1.1.0", named)}, listFile, chain("0.3.1", "bridge"), "stops", multusFile},
		"new enough for it":            {runtime{}, files{multusFile: multus("multus-shim", "1.1.0", named)}, confFile, ours("0.4.0"), "ok", ""},
		"as old as it":                 {runtime{}, files{multusFile: multus("multus-shim", "0.3.1", named)}, confFile, ours("0.3.1"), "ok", ""},
		"not its delegate": {runtime{}, files{multusFile: multus("multus-shim", "1.1.0", `"clusterNetwork": "other"`)}, confFile,
			ours("0.3.1"), "ok", ""},
		"a version that Multus would copy": {runtime{Newest: "1.0.0"}, files{multusFile: multus("multus", "1.0.0", `"delegates": [`+ours("1.0.0")+`]`)},
			confFile, ours("1.1.0"), "stops", "too old for CNI 1.1.0"},
	} {
		t.Run(name, func(t *testing.T) {
			findings := newNode(t, c.runtime, c.files).CheckConfig(t.Context(), c.path, []byte(c.config), []string{"opencontrail", "portmap"})
			assertVerdict(t, findings, c.want, c.says)
		})
	}
}

func TestWhatANewPodGets(t *testing.T) {
	type runtime = runtimeconf.Runtime
	const (
		first, later = "/etc/cni/net.d/05-other.conf", "/etc/cni/net.d/99-other.conf"
		bridge       = `{"cniVersion": "1.0.0", "name": "other", "type": "bridge"}`
		gone         = `{"cniVersion": "1.0.0", "name": "other", "type": "gone"}`
		named        = `"clusterNetwork": "` + confFile + `"`
	)
	thin := func(keys string) files { return files{multusFile: multus("multus", "1.0.0", keys)} }
	thick := func(keys string) files { return files{multusFile: multus("multus-shim", "1.0.0", keys)} }
	for name, c := range map[string]struct {
		runtime    runtime
		files      files
		want, says string
	}{
		"ours":                          {runtime{}, files{later: gone}, "ok", "picks " + confFile},
		"a folder that nothing reads":   {runtime{BinDirs: []string{"/usr/lib/cni"}}, nil, "stops", "/usr/lib/cni/opencontrail is missing"},
		"another that works":            {runtime{}, files{first: bridge}, "fail", first},
		"another that cannot run":       {runtime{}, files{first: gone}, "stops", "gone is missing"},
		"which CRI-O passes over":       {runtime{SkipsInvalid: true}, files{first: gone}, "ok", "picks " + confFile},
		"ours passed over":              {runtime{SkipsInvalid: true}, files{"/opt/cni/bin/opencontrail": "", later: bridge}, "stops", "gives pods " + later},
		"ours by name":                  {runtime{SkipsInvalid: true, Network: "pods"}, files{first: bridge}, "ok", "picks " + confFile},
		"another by name":               {runtime{SkipsInvalid: true, Network: "other"}, files{later: bridge}, "fail", "cni_default_network"},
		"a name that none has":          {runtime{SkipsInvalid: true, Network: "typo"}, nil, "stops", `"typo"`},
		"a second one":                  {runtime{ExtraConfigs: 1}, files{later: bridge}, "warn", later},
		"a second one that cannot run":  {runtime{ExtraConfigs: 1}, files{later: gone}, "stops", "max_conf_num"},
		"Multus by path":                {runtime{}, thin(named), "ok", "hands pods to " + confFile},
		"Multus by folder":              {runtime{}, thick(`"clusterNetwork": "/host/etc/cni/net.d"`), "ok", "hands pods to " + confFile},
		"Multus with a copy":            {runtime{}, thin(`"delegates": [` + strings.ReplaceAll(ours("1.0.0"), " ", "") + `]`), "ok", "hands pods to " + confFile},
		"Multus with a broken delegate": {runtime{}, thin(`"delegates": [` + gone + `]`), "stops", "gone is missing"},
		"Multus with a definition":      {runtime{}, thin(`"clusterNetwork": "elsewhere"`), "warn", "not checked"},
		"Multus with a missing file":    {runtime{}, thin(`"clusterNetwork": "/etc/cni/net.d/a.conf"`), "stops", "no such file"},
		"a path of the daemon's own":    {runtime{}, thick(`"clusterNetwork": "/config/a.conf"`), "warn", "not checked"},
		"a missing default network":     {runtime{}, thin(named + `, "defaultNetworks": ["/etc/a.conf"]`), "stops", "defaultNetworks"},
		"a missing indicator":           {runtime{}, thin(named + `, "readinessindicatorfile": "/run/ready"`), "stops", "readinessindicatorfile"},
		"Multus's own binDir": {runtime{}, files{multusFile: multus("multus", "1.0.0", named+`, "binDir": "/own"`), "/own/opencontrail": ""},
			"stops", "/own/opencontrail"},
	} {
		t.Run(name, func(t *testing.T) {
			node := newNode(t, c.runtime, c.files)
			must(t, os.MkdirAll(filepath.Join(node.Root, filepath.Dir(confFile)), 0o755))
			must(t, os.WriteFile(filepath.Join(node.Root, confFile), []byte(ours("1.0.0")), 0o644))
			assertVerdict(t, node.CheckPods(t.Context(), confFile), c.want, c.says)
		})
	}
}

func TestWhetherMultusNamesAFile(t *testing.T) {
	for keys, want := range map[string]string{
		`"clusterNetwork": "/host` + confFile + `"`:             "clusterNetwork",
		`"readinessindicatorfile": "/hostroot` + confFile + `"`: "readinessindicatorfile",
		`"clusterNetwork": "/host` + listFile + `"`:             "",
		`"clusterNetwork": "/host/etc/cni/net.d"`:               "",
		`"clusterNetwork": "pods"`:                              "",
	} {
		node := newNode(t, runtimeconf.Runtime{}, files{multusFile: multus("multus-shim", "1.0.0", keys)})
		if config, key := node.NamedByMultus(confFile); key != want || (config == multusFile) != (want != "") {
			t.Errorf("%s: want %q, got %q in %q", keys, want, key, config)
		}
	}
}

func TestStatusCountsOnlyWhileItIsFresh(t *testing.T) {
	file := filepath.Join(t.TempDir(), "status.json")
	assertVerdict(t, preflight.ReadStatus(file), "stops", "first pass")
	findings := []preflight.Finding{{Check: "binary", Status: "warn", Detail: "unseen", Advice: "look"}}
	must(t, preflight.WriteStatus(file, findings, time.Hour))
	assertVerdict(t, preflight.ReadStatus(file), "warn", "unseen")
	must(t, preflight.WriteStatus(file, findings, -time.Second))
	assertVerdict(t, preflight.ReadStatus(file), "stops", "out of date")
}
