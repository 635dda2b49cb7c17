package main

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"

	"github.com/containernetworking/cni/libcni"

	"github.com/opencontrail/cni/internal/netconf"
)

const meshEntry = `{"name":"linkerd-cni","type":"linkerd-cni","linkerd":{"proxy-uid":9007199254740993,"ports":["<4191>"]}}`

type rawObject = map[string]json.RawMessage

func (n *testNode) readObject(name string) (o rawObject) {
	n.Helper()
	n.must(json.Unmarshal([]byte(n.read(name)), &o))
	return o
}

func (n *testNode) putList(o rawObject) {
	n.Helper()
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	n.must(encoder.Encode(o))
	n.put(conflistPath, out.String(), 0o600)
}

// joinMesh does what Linkerd's and Istio's installers do to the first config.
func (n *testNode) joinMesh(entry string) {
	n.Helper()
	n.supply("linkerd-cni", "istio-cni")
	if !exists(n.path(confPath)) {
		list := n.readObject(conflistPath)
		list["plugins"] = append(bytes.TrimSuffix(list["plugins"], []byte("]")), ","+entry+"]"...)
		n.putList(list)
		return
	}
	conf := n.readObject(confPath)
	delete(conf, "cniVersion")
	first, err := json.Marshal(conf)
	n.must(err)
	n.putList(rawObject{
		"name": []byte(`"k8s-pod-network"`), "cniVersion": []byte(`"0.3.1"`), "plugins": []byte("[" + string(first) + "," + entry + "]"),
	})
	n.must(os.Remove(n.path(confPath)))
}

// runs checks the conflist as a runtime loads it.
func (n *testNode) runs(types ...string) *libcni.NetworkConfigList {
	n.Helper()
	list, err := libcni.ConfListFromFile(n.path(conflistPath))
	n.must(err)
	var got []string
	for _, plugin := range list.Plugins {
		got = append(got, plugin.Network.Type)
	}
	same(n.T, types, got)
	return list
}

func (n *testNode) parsed(name string) *netconf.Config {
	n.Helper()
	config, err := netconf.ParseFile([]byte(n.read(name)))
	n.must(err)
	return config
}

func TestMeshEntrySurvives(t *testing.T) {
	for name, start := range map[string]struct{ flag, network string }{
		"conf":     {"--apiserver=192.0.2.10", "k8s-pod-network"},
		"conflist": {"--conf-name=11-opencontrail.conflist", "opencontrail"},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t)
			n.run("install", start.flag)
			n.joinMesh(meshEntry)
			joined := n.files()
			n.run("verify", start.flag)
			says(t, n.run("install", start.flag), "nothing to change")
			same(t, joined, n.files())

			n.refuses("still to do", "verify", start.flag, "--mtu=1400")
			n.supply("custom")
			n.run("install", start.flag, "--mtu=1400", "--chain=portmap,custom")
			n.runs("opencontrail", "portmap", "custom", "linkerd-cni")
			same(t, 1400, n.parsed(conflistPath).MTU)
			n.run("install", "--apiserver=192.0.2.10")
			list := n.runs("opencontrail", "linkerd-cni")
			same(t, []string{start.network, "0.3.1"}, []string{list.Name, list.CNIVersion})
			says(t, n.read(conflistPath), "9007199254740993", "<4191>")
			says(t, n.files()[conflistPath], "-rw-------")
			n.hasOnly(pluginPath, officialPath, loopbackPath, portmapPath, conflistPath, manifestPath)

			// A list of the mesh's entry alone would outrank the next network, and fail every pod.
			shared := n.read(conflistPath)
			says(t, n.run("uninstall"), "conflist.removed")
			n.hasOnly(loopbackPath, portmapPath, conflistPath+".removed")
			n.holds(conflistPath+".removed", shared)
			n.run("verify", "--absent")
		})
	}
}

func TestWatchMendsOnlyOurEntry(t *testing.T) {
	n := newNode(t)
	n.run("install", "--mtu=1400")
	n.joinMesh(meshEntry)
	n.awaitOutput(n.start("install", "--watch", "--interval=20ms", "--mtu=9000"), "watching")
	n.runs("opencontrail", "linkerd-cni")
	n.joinMesh(`{"type":"istio-cni"}`)
	n.must(os.Remove(n.path(pluginPath)))
	n.awaitSuccess("verify", "--mtu=9000")
	n.runs("opencontrail", "linkerd-cni", "istio-cni")
}

func TestOthersKeysAndOrderSurvive(t *testing.T) {
	n := newNode(t)
	n.putList(rawObject{"cniVersion": []byte(`"0.3.1"`), "name": []byte(`"opencontrail"`), "disableCheck": []byte("true"),
		"plugins": []byte(`[{"type":"first"},{"type":"opencontrail","capabilities":{"dns":true},"theirs":1},` + meshEntry + `,{"type":"portmap","snat":false}]`)})
	n.supply("first", "linkerd-cni")
	n.run("install", "--chain=portmap", "--mtu=1400")
	list := n.runs("first", "opencontrail", "linkerd-cni", "portmap")
	same(t, true, list.DisableCheck)
	sameJSON(t, `{"type":"opencontrail","capabilities":{"dns":true,"portMappings":true},"theirs":1,"contrail":{"mtu":1400}}`, string(list.Plugins[1].Bytes))
	sameJSON(t, `{"type":"portmap","snat":false}`, string(list.Plugins[3].Bytes))
	n.run("uninstall")
	n.runs("first", "linkerd-cni", "portmap")
}

// Istio writes its list into the .conf, and renames that afterwards.
func TestMeshCaughtBeforeItsRename(t *testing.T) {
	n := newNode(t)
	n.run("install")
	n.joinMesh(meshEntry)
	n.must(os.Rename(n.path(conflistPath), n.path(confPath)))
	says(t, n.run("install", "--cni-version=1.1.0"), "keeps cniVersion 0.3.1")
	n.runs("opencontrail", "linkerd-cni")
	n.hasOnly(pluginPath, officialPath, loopbackPath, portmapPath, conflistPath, manifestPath)
}

func TestOnlyAnEntryThatWeWroteGoesWithItsFlag(t *testing.T) {
	n := newNode(t)
	n.supply("tuning")
	n.run("install", "--chain=tuning")
	n.joinMesh(`{"type":"portmap","capabilities":{"portMappings":true}}`) // exactly what --chain writes
	omits(t, n.run("install", "--chain=tuning,portmap"), "loses")
	says(t, n.run("install"), "loses its tuning entry", "--chain")
	n.runs("opencontrail", "portmap")

	n.joinMesh(`{"type":"tuning"}`)
	same(t, "nothing to change\n", n.run("install"))
}

// With istioOwnedCNIConfig, Istio leaves our file alone and outranks it with a copy.
func TestIstiosCopyStaysInForce(t *testing.T) {
	const copyPath = "etc/cni/net.d/02-istio-cni.conflist"
	n := newNode(t)
	n.run("install")
	n.joinMesh(`{"type":"istio-cni"}`)
	n.must(os.Rename(n.path(conflistPath), n.path(copyPath)))
	omits(t, n.run("install", "--displace"), "warning")
	n.hasOnly(pluginPath, officialPath, loopbackPath, portmapPath, confPath, copyPath, manifestPath)
	says(t, n.run("install", "--mtu=1400"), "Istio's copy of our config, which has other settings")
	n.refuses("02-istio-cni.conflist still calls it", "uninstall")
}
