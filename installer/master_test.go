package main

import (
	"slices"
	"testing"

	"gopkg.in/ini.v1"
)

const (
	networkConfPath = "etc/kubernetes/network.conf"
	staticPodPath   = "etc/kubernetes/manifests/kube-network-manager.manifest"
)

var (
	networkConfArgs = []string{
		"--apiserver=192.0.2.10:9100,192.0.2.11", "--service-cluster-ip-range=10.254.0.0/16", "--private-ip-range=10.150.0.0/16",
		"--public-network=default-domain:default-project:Public", "--public-ip-range=198.51.100.0/24",
	}
	imageArgs  = []string{"--manager-image=registry.example:5000/contrail/manager", "--manager-tag=3.2"}
	masterArgs = slices.Concat([]string{"install", "--role=master"}, networkConfArgs, imageArgs)
)

func TestMaster(t *testing.T) {
	n := newNode(t)
	inOrder(t, n.run(masterArgs...), pluginPath, networkConfPath, staticPodPath, confPath)
	n.holds(networkConfPath, n.run(append([]string{"render", "network.conf"}, networkConfArgs...)...))
	n.holds(staticPodPath, n.run(append([]string{"render", "kube-network-manager"}, imageArgs...)...))

	settings, err := ini.Load(n.path(networkConfPath))
	n.must(err)
	same(t, map[string]string{"service-cluster-ip-range": "10.254.0.0/16"}, settings.Section("DEFAULT").KeysHash())
	same(t, map[string]string{
		"api-server": "192.0.2.10", "api-port": "9100",
		"public-network": "default-domain:default-project:Public", "public-ip-range": "198.51.100.0/24",
		"private-ip-range": "10.150.0.0/16", "cluster-service": "kube-system/default",
		"network-label": "name", "service-label": "uses",
	}, settings.Section("opencontrail").KeysHash())

	pod := decode[struct {
		Metadata metadata
		Spec     podSpec
	}](t, n.read(staticPodPath))
	same(t, metadata{Name: "kube-network-manager", Namespace: "default"}, pod.Metadata)
	same(t, true, pod.Spec.HostNetwork)
	same(t, "registry.example:5000/contrail/manager:3.2", pod.Spec.Containers[0].Image)
	same(t, []string{"/usr/sbin/kube-network-manager", "--logtostderr", "--v=5"}, pod.Spec.Containers[0].Command)
	same(t, []string{"/etc/kubernetes at /etc/kubernetes"}, pod.Spec.mounts())

	n.run("uninstall", "--role=master")
	n.hasOnly(loopbackPath, portmapPath)
}

func TestManagerKeysAndCommandAreSettings(t *testing.T) {
	n := newNode(t)
	for _, key := range []string{"default-project", "default"} {
		n.run(append(slices.Clone(masterArgs), "--default-project=d:p", "--default-project-key="+key,
			"--apiserver-default-domain=d", "--manager-command=/go/kube-network-manager")...)
		settings, err := ini.Load(n.path(networkConfPath))
		n.must(err)
		keys := settings.Section("opencontrail").KeysHash()
		same(t, []string{"d:p", "d"}, []string{keys[key], keys["default-domain"]})
		same(t, 10, len(keys))
		same(t, "/go/kube-network-manager", decode[struct{ Spec podSpec }](t, n.read(staticPodPath)).Spec.Containers[0].Command[0])
		n.run("uninstall", "--role=master")
		n.hasOnly(loopbackPath, portmapPath)
	}
}

func TestBadMasterSettingsChangeNothing(t *testing.T) {
	n := newNode(t)
	for flag, why := range map[string]string{
		"--manager-image=":                  "--manager-image is required",
		"--manager-image=manager:3.2":       "goes in --manager-tag",
		"--manager-tag=3.2\nhostPID: true":  "--manager-tag:",
		"--public-network=":                 "--public-network is required",
		"--private-ip-range=10.150.0.0":     "--private-ip-range:",
		"--network-label=a\napi-server = b": "--network-label:",
		"--manager-command=/bin/a, --b":     "--manager-command:",
		"--default-project=a;b":             "--default-project:",
		"--default-project-key=project":     "--default-project-key",
		"--cluster-service=default":         "--cluster-service:",
		"--service-label=a;b":               "--service-label:",
	} {
		n.refuses(why, append(slices.Clone(masterArgs), flag)...)
		n.isUntouched()
	}
}
