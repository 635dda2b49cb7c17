package main

import (
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/containernetworking/cni/libcni"

	"github.com/opencontrail/cni/installer/internal/config"
	"github.com/opencontrail/cni/internal/netconf"
)

func envName(flag string) string {
	return "OPENCONTRAIL_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

func TestEveryKeyReachesTheConfigByFlagAndByVariable(t *testing.T) {
	values := map[string]string{
		"vrouter.ip": "192.0.2.1", "vrouter.port": "9092", "vrouter.introspect": "9085", "gateway-wait": "1s", "project": "d:mine",
		"vrouter.cert-file": "/srv/node.crt", "vrouter.key-file": "/srv/node.key",
		"apiserver.address": "192.0.2.10,api.example:8083", "apiserver.port": "8443", "apiserver.default-domain": "ours",
		"apiserver.tls": "true", "apiserver.ca-file": `/etc/"ca" $HOME.pem`, "apiserver.credentials-file": "/etc/keystone.json",
		"dir": "/srv/ports", "state-dir": "/srv/state", "timeout": "30s", "cluster-name": "east",
		"docker-socket": "/srv/docker.sock", "mtu": "9000", "lookup": "apiserver",
		"network": "d:p:n", "security-groups": "web,db", "interfaces": "one",
		"vif-type": "veth", "parent-interface": "bond0", "log.dir": "/srv/log", "log.level": "warn",
	}
	n := newNode(t)
	byFlag, byVariable := n.command("install", "--name=blue"), n.command("verify", "--name=blue")
	for _, key := range netconf.Keys() {
		if values[key.Name] == "" {
			t.Fatalf("this test needs a value for %s", key.Name)
		}
		byFlag.Args = append(byFlag.Args, "--"+config.FlagName(key.Name)+"="+values[key.Name])
		byVariable.Env = append(byVariable.Env, envName(config.FlagName(key.Name))+"="+values[key.Name])
	}
	n.succeeds(byFlag)
	n.succeeds(byVariable)
	want, err := netconf.Render("0.3.1", "blue", "opencontrail", values)
	n.must(err)
	n.holds(confPath, string(want))
}

func TestEveryFlagHasHelpAVariableAndAnEntryInTheReference(t *testing.T) {
	reference := source(t, "../docs/installer.md")
	err := kong.Visit(newParser().Model, func(node kong.Visitable, next kong.Next) error {
		if flag, ok := node.(*kong.Flag); ok && flag.Name != "help" && flag.Name != "version" {
			same(t, []string{envName(flag.Name)}, flag.Envs)
			if flag.Help == "" || !strings.Contains(reference, "`--"+flag.Name+"`") {
				t.Errorf("--%s lacks help, or is not in docs/installer.md", flag.Name)
			}
		}
		return next(nil)
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestMTUReachesTheConfig(t *testing.T) {
	n := newNode(t)
	for flag, want := range map[string]int{"--mtu=1400": 1400, "--mtu=9000": 9000} {
		n.run("install", flag)
		parsed, err := netconf.ParseFile([]byte(n.read(confPath)))
		n.must(err)
		same(t, want, parsed.MTU)
	}
}

func TestAPIServerSpellings(t *testing.T) {
	n := newNode(t)
	for address, want := range map[string][]string{
		"api.example":                 {"api.example:8082"},
		"192.0.2.10:9100":             {"192.0.2.10:9100"},
		"2001:db8::1":                 {"[2001:db8::1]:8082"},
		"[2001:db8::1]:9100":          {"[2001:db8::1]:9100"},
		"192.0.2.10,192.0.2.11:9100":  {"192.0.2.10:8082", "192.0.2.11:9100"},
		"192.0.2.10:9100,api.example": {"192.0.2.10:9100", "api.example:8082"},
	} {
		parsed, err := netconf.ParseFile([]byte(n.stdout("render", "config", "--apiserver", address)))
		n.must(err)
		same(t, want, parsed.APIServer.Addresses)
	}
}

func TestRenderedConfigs(t *testing.T) {
	n := newNode(t)
	for args, want := range map[string]string{
		"":                    `{"cniVersion":"0.3.1","name":"opencontrail","type":"opencontrail","capabilities":{"portMappings":true},"contrail":{}}`,
		"--cni-version=1.1.0": `{"cniVersion":"1.1.0","name":"opencontrail","type":"opencontrail","capabilities":{"portMappings":true},"contrail":{}}`,
		"--chain=portmap,bandwidth,tuning --apiserver=192.0.2.10 --log-level=warn": `{"cniVersion":"0.3.1","name":"opencontrail","plugins":[
			{"type":"opencontrail","capabilities":{"portMappings":true},"contrail":{"apiserver":{"address":"192.0.2.10"}},"log":{"level":"warn"}},
			{"type":"portmap","capabilities":{"portMappings":true}},
			{"type":"bandwidth","capabilities":{"bandwidth":true}},
			{"type":"tuning"}]}`,
		"--conf-name=blue.conflist --name=blue --apiserver=192.0.2.10 --network=d:p:n": `{"cniVersion":"0.3.1","name":"blue","plugins":[
			{"type":"opencontrail","capabilities":{"ips":true,"mac":true,"portMappings":true},"contrail":{"apiserver":{"address":"192.0.2.10"},"network":"d:p:n"}}]}`,
	} {
		sameJSON(t, want, n.run(append([]string{"render", "config"}, strings.Fields(args)...)...))
	}
	n.isUntouched()
}

func TestLibcniLoadsTheConflist(t *testing.T) {
	n := newNode(t)
	n.supply("bandwidth")
	n.run("install", "--chain=portmap,bandwidth")
	list, err := libcni.LoadNetworkConf(n.path("etc/cni/net.d"), "opencontrail")
	n.must(err)
	same(t, 3, len(list.Plugins))
	same(t, true, list.Plugins[1].Network.Capabilities["portMappings"])
}

func TestBadSettingsChangeNothing(t *testing.T) {
	for args, why := range map[string]string{
		"--mtu=0":                             "--mtu:",
		"--mtu=70000":                         "--mtu:",
		"--mtu=big":                           "--mtu:",
		"--mtu=big --watch":                   "--mtu:",
		"--vrouter-port=65536":                "--vrouter-port:",
		"--apiserver=192.0.2.10:http":         "--apiserver:",
		"--apiserver=192.0.2.10:":             "--apiserver:",
		"--apiserver=http://api.example":      "--apiserver:",
		"--lookup=apiserver":                  "--apiserver:",
		"--name=a/b":                          "--name:",
		"--cni-version=2.0.0":                 "--cni-version:",
		"--cni-version=0.2.0 --chain=portmap": "needs 0.3.0 or later",
		"--chain=../portmap":                  "--chain:",
		"--chain=portmap,portmap":             "twice",
		"--conf-name=../11.conf":              "--conf-name:",
		"--conf-name=11.txt":                  "--conf-name:",
		"--bin-dir=bin":                       "--bin-dir:",
		"--root= --dry-run":                   "--root is empty",
		"--role=boss":                         "--role",
		"--role=master":                       "--apiserver is required",
		"--plugin-checksum=sha1=00":           "neither sha256=",
		"--plugin-checksum=md5=00":            "neither sha256=",
		"--watch --dry-run":                   "together",
		"--watch --interval=0s":               "--interval",
		"--watch --max-failures=0":            "--max-failures",
		"--replace-official --displace":       "together",
	} {
		t.Run(args, func(t *testing.T) {
			n := newNode(t)
			n.refuses(why, append([]string{"install"}, strings.Fields(args)...)...)
			n.isUntouched()
		})
	}
}

func TestKubeletFlags(t *testing.T) {
	const endpoint = "--container-runtime-endpoint=unix:///run/containerd/containerd.sock\n"
	n := newNode(t)
	flags := func(args string) []string { return strings.Fields("render kubelet-flags --kubelet-version " + args) }
	same(t, "--network-plugin=cni\n--cni-bin-dir=/cni\n--cni-conf-dir=/etc/cni/net.d\n", n.run(flags("1.23 --runtime=docker --bin-dir=/cni")...))
	same(t, "--container-runtime=remote\n"+endpoint, n.run(flags("v1.9.8")...))
	same(t, endpoint, n.run(flags("v1.34.3+k3s1")...))
	n.refuses("use --runtime containerd", flags("1.24 --runtime=docker")...)
	n.refuses("--kubelet-version:", flags("latest")...)
}
