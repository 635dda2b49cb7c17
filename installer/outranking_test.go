package main

import (
	"strings"
	"testing"
)

func TestOutrankingConfigsAreNamedAndMovedOnlyOnRequest(t *testing.T) {
	n := newNode(t)
	n.supply("flannel")
	n.put("etc/cni/net.d/.tmp-a.conf", flannelConf, 0o644)
	n.put("etc/cni/net.d/05-flannel.json", flannelConf, 0o644)
	n.put("etc/cni/net.d/10-contrail.conf", source(t, "testdata/10-contrail.conf"), 0o644)
	n.put("etc/cni/net.d/00-notes.txt", "not a config", 0o644)
	n.put("etc/cni/net.d/99-later.conf", flannelConf, 0o644)
	n.putSharedPlugins()
	before := n.files()

	for _, out := range []string{n.run("install"), n.run("verify")} {
		says(t, out, "will use .tmp-a.conf", "05-flannel.json", "10-contrail.conf")
		if strings.Contains(out, "notes") || strings.Contains(out, "later") {
			t.Errorf("names a file that does not outrank ours:\n%s", out)
		}
	}
	n.holds("etc/cni/net.d/05-flannel.json", flannelConf)

	n.run("install", "--displace")
	same(t, "installed\n", n.run("verify"))
	n.holds("etc/cni/net.d/99-later.conf", flannelConf)
	n.run("uninstall")
	same(t, before, n.files())
}

const multusPath = "etc/cni/net.d/00-multus.conf"

func multusWith(delegate string) string {
	return `{"name":"multus-cni-network","type":"multus","delegates":[` + delegate + `]}`
}

func TestMultusDelegateWithOtherSettingsIsNamed(t *testing.T) {
	n := newNode(t)
	n.supply("multus", "tuning")
	n.run("install")
	n.put(multusPath, multusWith(n.read(confPath)), 0o644)
	omits(t, n.run("verify"), "restart Multus")
	for _, change := range []string{"--mtu=1400", "--name=other", "--chain=tuning"} {
		for _, command := range []string{"install", "verify"} {
			out := n.run(command, change)
			says(t, out, "other settings", "restart Multus")
			omits(t, out, "--displace")
		}
	}
}
