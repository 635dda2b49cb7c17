package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestPortmapIsKeptOrMended(t *testing.T) {
	n := newNode(t)
	n.put(portmapPath, ourPortmap+"another build", 0o700)
	omits(t, n.run("install"), "portmap")
	n.holds(portmapPath, ourPortmap+"another build")

	n.put(portmapPath, ourPortmap[:len(ourPortmap)/2], 0o755)
	n.refuses(portmapPath, "verify")
	n.run("install")
	n.hasOnly(pluginPath, officialPath, loopbackPath, portmapPath, confPath, manifestPath)
	n.holds(portmapPath, ourPortmap)
}

// putMulticall builds one program for loopback and portmap, which does nothing under its own name, as k3s has.
func (n *testNode) putMulticall(name string) {
	n.Helper()
	code := newNode(n.T).put("multicall.go", `package main
import ("fmt"; "os"; "path")
func main() {
	if name := path.Base(os.Args[0]); name == "portmap" || name == "loopback" {
		fmt.Println("{\"supportedVersions\": [\"0.3.1\"]}")
	}
}`, 0o644)
	n.succeeds(exec.Command("go", "build", "-o", n.path(name), code))
}

func TestLinksToAMulticallProgramStay(t *testing.T) {
	n := newNode(t)
	n.putMulticall("opt/cni/bin/cni")
	n.link(portmapPath, "cni")
	n.link(loopbackPath, "/opt/cni/bin/cni")
	n.run("install")
	same(t, "-> cni", n.files()[portmapPath])
	same(t, "-> /opt/cni/bin/cni", n.files()[loopbackPath])
}

// Only pods with host ports need portmap, so the others must not wait for it.
func TestInstallGoesOnWithoutPortmap(t *testing.T) {
	const warning = "portmap: missing, so a pod with a host port cannot start"
	t.Run("in a read-only folder", func(t *testing.T) {
		n := newNode(t)
		n.put(loopbackPath, otherPlugin, 0o755)
		n.put(pluginPath, ourPlugin, 0o755)
		says(t, n.succeeds(n.readOnly("opt/cni/bin", "install")), confPath, warning)
	})
	t.Run("with none beside the installer", func(t *testing.T) {
		n, alone := newNode(t), newNode(t)
		program := alone.put("installer", source(t, installerBinary), 0o755)
		install := func(flags ...string) string {
			cmd := n.command(append([]string{"install", "--plugin", filepath.Join(filepath.Dir(installerBinary), "opencontrail")}, flags...)...)
			cmd.Path = program
			out, _ := cmd.CombinedOutput()
			return string(out)
		}
		n.put(loopbackPath, otherPlugin, 0o755)
		says(t, install(), confPath, warning)
		says(t, install("--replace-portmap"), "error: cannot get portmap")

		n.must(os.Remove(n.path(loopbackPath)))
		omits(t, install("--cni-archive", alone.put("cni.tgz", release(t), 0o644)), warning)
		n.holds(portmapPath, otherPlugin)
	})
}

func TestMultusCopyWithoutTheCapabilityIsNamed(t *testing.T) {
	n := newNode(t)
	n.supply("multus")
	multus := func(delegate string) {
		n.put("etc/cni/net.d/00-multus.conf", `{"cniVersion":"0.3.1","name":"multus","type":"multus","delegates":[`+delegate+`]}`, 0o644)
	}
	multus(`{"cniVersion":"0.3.1","name":"opencontrail","type":"opencontrail","contrail":{}}`)
	says(t, n.run("install"), "restart Multus")
	multus(n.read(confPath))
	omits(t, n.run("install"), "restart Multus")
}
