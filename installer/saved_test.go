package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// These tests are about files as editors and other tools leave them.

func savedOnWindows(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }

func TestMeshEntrySurvivesAnEditor(t *testing.T) {
	n := newNode(t)
	n.run("install")
	n.joinMesh(meshEntry)
	n.put(conflistPath, savedOnWindows(n.read(conflistPath)), 0o600)
	n.refuses(conflistPath, "verify") // libcni refuses a byte order mark
	n.run("install")
	n.runs("opencontrail", "linkerd-cni")
	n.hasOnly(pluginPath, officialPath, loopbackPath, portmapPath, conflistPath, manifestPath)
}

func TestOurFilesAreStillOursAfterAnEditor(t *testing.T) {
	for _, next := range [][]string{masterArgs, {"uninstall", "--role=master"}} {
		n := newNode(t)
		n.run(masterArgs...)
		for _, path := range []string{confPath, networkConfPath, staticPodPath} {
			n.put(path, savedOnWindows(n.read(path)), 0o644)
		}
		n.run(next...)
		n.run("uninstall", "--role=master")
		n.hasOnly(loopbackPath, portmapPath)
	}
}

func TestConfigThatIsNoJSONIsKept(t *testing.T) {
	const commented = "{\n  // " + password + "\n  \"type\": \"opencontrail\"\n}\n"
	for command, kept := range map[string]string{"install": keptConfPath, "uninstall": confPath + ".removed"} {
		n := newNode(t)
		n.run("install")
		n.put(confPath, commented, 0o600)
		out := n.run(command)
		says(t, out, "line 2 is not JSON", filepath.Base(kept))
		omits(t, out, password)
		n.run("uninstall")
		n.hasOnly(loopbackPath, portmapPath, kept)
		n.holds(kept, commented)
		says(t, n.files()[kept], "-rw-------")
	}
}

// jq prints null for a filter that matches nothing.
func TestOddJSONInTheFolder(t *testing.T) {
	for _, content := range []string{"null\n", "[]", `{"plugins":[null,1]}`} {
		n := newNode(t)
		n.put("etc/cni/net.d/99-other.conf", content, 0o644)
		n.put(confPath, content, 0o644)
		n.run("install")
		n.run("uninstall")
		n.hasOnly(loopbackPath, portmapPath, "etc/cni/net.d/99-other.conf")
	}
}

func TestLinkToAConfigOutOfSightIsTheSites(t *testing.T) {
	n := newNode(t)
	n.link(confPath, "/srv/site/cni.conf")
	n.run("install")
	says(t, n.run("uninstall"), keptConfPath+" stays")
	same(t, "-> /srv/site/cni.conf", n.files()[keptConfPath])

	n.must(os.Rename(n.path(keptConfPath), n.path(confPath)))
	says(t, n.run("uninstall"), "holds no plugin of ours")
	same(t, "-> /srv/site/cni.conf", n.files()[confPath])
}

func TestVariablesFromAnEditor(t *testing.T) {
	n := newNode(t)
	for _, flag := range []string{"--bin-dir=/opt/cni/bin", "--conf-dir=/etc/cni/net.d", "--root=" + n.root} {
		n.refuses(`\r" has a control character`, "install", flag+"\r")
		n.isUntouched()
	}
	cmd := n.command("render", "config")
	cmd.Env = append(cmd.Env, "\ufeffOPENCONTRAIL_MTU=1400", "OPENCONTRAIL_CLUSTER=prod")
	says(t, n.succeeds(cmd), `\ufeffOPENCONTRAIL_MTU is no setting`, "mean OPENCONTRAIL_MTU?", "mean OPENCONTRAIL_CLUSTER_NAME?")
}
