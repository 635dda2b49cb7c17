package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestManifestsFormat(t *testing.T) {
	n := newNode(t)
	n.setUpBySalt()
	n.supply("bandwidth")
	n.run("install", "--chain=bandwidth", "--mtu=1400")
	sameJSON(t, fmt.Sprintf(`{"format": 1, "folders": {
		"/opt/cni/bin": {
			"placed": {"opencontrail": ["%[1]x"], "contrail-k8s-cni": ["%[1]x"]},
			"kept": {"opencontrail": "opencontrail.displaced"}},
		"/etc/cni/net.d": {
			"kept": {"11-opencontrail.conf": "11-opencontrail.conf.displaced"},
			"networks": {"11-opencontrail": {
				"binDirs": ["/opt/cni/bin"],
				"settings": ["%[2]x"],
				"chain": [{"type": "bandwidth", "capabilities": {"bandwidth": true}}]}}}}}`,
		sha256.Sum256([]byte(ourPlugin)), sha256.Sum256([]byte("{\n  \"contrail\": {\n    \"mtu\": 1400\n  }\n}\n")),
	), n.read(manifestPath))
	says(t, n.files()[manifestPath], "-rw-r--r--")

	_, secretFlags := mountSecret(t)
	n.run(with(secretFlags, "install")...)
	says(t, n.files()[manifestPath], "-rw-------")
}

func TestLayoutDoesNotDecideWhoseAConfigIs(t *testing.T) {
	n := newNode(t)
	n.run("install", "--mtu=1400")
	var compact bytes.Buffer
	n.must(json.Compact(&compact, []byte(n.read(confPath))))
	n.put(confPath, compact.String(), 0o644)
	n.run("install", "--mtu=1300")
	n.hasOnly(pluginPath, officialPath, loopbackPath, portmapPath, confPath, manifestPath)

	edited := strings.Replace(n.read(confPath), "1300", "9000", 1)
	n.put(confPath, edited, 0o644)
	n.run("install", "--mtu=1300")
	n.holds(keptConfPath, edited)
}

func TestOurConfigStaysOursWhenTheSitesCopyIsDeleted(t *testing.T) {
	n := newNode(t)
	n.setUpBySalt()
	n.supply("tuning")
	n.run("install", "--chain=tuning")
	n.must(os.Remove(n.path(keptConfPath)))
	n.run("verify", "--chain=tuning")
	n.run("install")
	n.runs("opencontrail")
	n.run("uninstall")
	n.hasOnly(pluginPath, loopbackPath, portmapPath)
}

func TestKeyThatTheSiteAddedIsNotLost(t *testing.T) {
	n := newNode(t)
	n.run("install")
	edited := strings.Replace(n.read(confPath), "{", `{"dns": {"domain": "example"},`, 1)
	n.put(confPath, edited, 0o644)
	n.run("uninstall")
	n.holds(confPath+".removed", edited)
}

func TestManifestThatCannotBeReadChangesNothing(t *testing.T) {
	n := newNode(t)
	n.setUpBySalt()
	before := n.files()
	n.run("install")
	for content, why := range map[string]string{
		"":              "unexpected end of JSON",
		`{"format": 2}`: "it has format 2",
		`{"format": 1, "folders": {"/opt/cni/bin": null}}`:                                "null",
		`{"format": 1, "folders": {"/opt/cni/bin": {"kept": {"opencontrail": "../sh"}}}}`: "is not a file's name",
	} {
		n.put(manifestPath, content, 0o600)
		for _, command := range []string{"install", "verify", "uninstall"} {
			says(t, n.refuses(why, command), manifestPath)
		}
	}
	// As the message advises.
	n.must(os.Remove(n.path(manifestPath)))
	n.run("install")
	n.run("uninstall")
	same(t, before, n.files())
}

// runHeld has meddle run after the installer has made its plan and its first change,
// which is to the manifest. The installer waits to print that, since its output is full.
func (n *testNode) runHeld(meddle func(), args ...string) {
	n.Helper()
	output, full, err := os.Pipe()
	n.must(err)
	defer output.Close()
	size, err := unix.FcntlInt(full.Fd(), unix.F_GETPIPE_SZ, 0)
	n.must(err)
	_, err = full.Write(make([]byte, size))
	n.must(err)

	before := n.read(manifestPath)
	cmd := n.command(args...)
	cmd.Stdout, cmd.Stderr = full, os.Stderr
	n.must(cmd.Start())
	n.must(full.Close())
	n.await("the first change", func() bool { return n.read(manifestPath) != before })
	meddle()
	_, err = io.Copy(io.Discard, output)
	n.must(err)
	n.must(cmd.Wait())
}

func TestEntryThatAMeshAddsWhileTheBinariesAreWrittenStays(t *testing.T) {
	for name, flags := range map[string]struct{ before, after string }{
		"to a conf":                     {"--name=opencontrail", "--name=opencontrail"},
		"to a conflist":                 {"--conf-name=11-opencontrail.conflist", "--conf-name=11-opencontrail.conflist"},
		"to a conf that becomes a list": {"--name=opencontrail", "--conf-name=11-opencontrail.conflist"},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t)
			n.run("install", flags.before)
			n.put(pluginPath, olderPlugin, 0o755)
			n.runHeld(func() { n.joinMesh(meshEntry) }, "install", "--mtu=1400", flags.after)
			n.runs("opencontrail", "linkerd-cni")
			same(t, 1400, n.parsed(conflistPath).MTU)
			n.hasOnly(pluginPath, officialPath, loopbackPath, portmapPath, conflistPath, manifestPath)
		})
	}
}

func TestSitesProgramThatArrivesMeanwhileIsKept(t *testing.T) {
	n := newNode(t)
	n.runHeld(func() { n.put(pluginPath, ourLoopback, 0o755) }, "install")
	n.holds(pluginPath, ourPlugin)
	n.holds(keptPluginPath, ourLoopback)
}
