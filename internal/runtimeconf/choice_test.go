package runtimeconf_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/internal/runtimeconf"
)

const (
	rke2Config = "/var/lib/rancher/rke2/agent/etc/containerd/config.toml"
	k3sConfig  = "/var/lib/rancher/k3s/agent/etc/containerd/config.toml"
	flagsFile  = "/var/lib/kubelet/kubeadm-flags.env"
	idleScript = "#!/bin/sh\necho started\nread -r never\n"
)

func containerdWith(binDir string) string {
	return fmt.Sprintf("version = 2\n[plugins.'io.containerd.grpc.v1.cri'.cni]\nbin_dir = %q\n", binDir)
}

func script(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(content), 0o755))
	return path
}

// start runs a program until the test ends. It has to print a line, and then to wait for its input.
func start(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	input, err := cmd.StdinPipe()
	must(t, err)
	output, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _, _ = input.Close(), cmd.Wait() })
	_, err = output.Read(make([]byte, 1))
	must(t, err)
}

// run starts a process that has the name and the arguments of a command line, and does nothing.
func run(t *testing.T, line string) {
	t.Helper()
	words := strings.Fields(line)
	start(t, exec.Command(script(t, words[0], idleScript), words[1:]...))
}

func TestWhichRuntimeIsInUse(t *testing.T) {
	const (
		rke2      = "containerd -c " + rke2Config + " -a /run/k3s/containerd/containerd.sock"
		rke2Agent = "kubelet --container-runtime-endpoint=unix:///run/k3s/containerd/containerd.sock"
	)
	debian := containerdWith("/usr/lib/cni")
	crio := "[crio.network]\nplugin_dirs = ['/crio']\n"
	for name, c := range map[string]struct {
		files   files
		running []string
		want    string // the name and the folders of programs
	}{
		"nothing":                 {nil, nil, " /opt/cni/bin"},
		"a config alone":          {files{systemConfig: debian}, nil, "containerd /usr/lib/cni"},
		"containerd with no file": {nil, []string{"containerd", "kubelet"}, "containerd /opt/cni/bin"},
		"Docker's containerd":     {files{systemConfig: `disabled_plugins = ["cri"]`}, []string{"containerd"}, " /opt/cni/bin"},

		"RKE2 beside an idle containerd": {files{systemConfig: debian, rke2Config: "version = 2"},
			[]string{"containerd", rke2, rke2Agent}, "containerd /opt/cni/bin"},
		"RKE2 stopped beside an idle containerd": {files{systemConfig: debian, rke2Config: ""},
			[]string{"containerd"}, "containerd /opt/cni/bin"},
		"RKE2 beside a broken containerd": {files{systemConfig: "[", rke2Config: containerdWith("/rke2")},
			[]string{"containerd", rke2, rke2Agent}, "containerd /rke2"},
		"what k3s has left behind": {files{systemConfig: debian, k3sConfig: containerdWith("/k3s")},
			[]string{"containerd", "kubelet --container-runtime-endpoint unix:///var/run/containerd/containerd.sock"}, "containerd /usr/lib/cni"},
		"a config elsewhere, with its own socket": {files{systemConfig: debian, "/etc/mine.toml": containerdWith("/mine") + "[grpc]\naddress = '/run/mine.sock'"},
			[]string{"containerd", "containerd --config=/etc/mine.toml", "kubelet --container-runtime-endpoint=/run/mine.sock"}, "containerd /mine"},
		"an unknown runtime": {files{systemConfig: debian},
			[]string{"containerd", "kubelet --container-runtime-endpoint=unix:///run/other.sock"}, " /opt/cni/bin"},

		"the kubelet's default": {files{systemConfig: debian, "/etc/crio/crio.conf": crio},
			[]string{"crio", "containerd", "kubelet"}, "containerd /usr/lib/cni"},
		"the kubelet's config in YAML": {files{"/etc/kubelet.yaml": "kind: KubeletConfiguration\ncontainerRuntimeEndpoint: \"unix:///run/crio/crio.sock\" # ours\n"},
			[]string{"crio", "containerd", "kubelet --config=/etc/kubelet.yaml"}, "CRI-O /opt/cni/bin"},
		"its drop-in in JSON": {files{
			"/etc/kubelet.yaml":     "containerRuntimeEndpoint: unix:///run/containerd/containerd.sock\n",
			"/etc/kubelet.d/1.conf": `{"containerRuntimeEndpoint": "unix:///run/crio/crio.sock"}`,
			"/etc/kubelet.d/2.bak":  "containerRuntimeEndpoint: unix:///run/other.sock\n",
		}, []string{"crio", "containerd", "kubelet --config=/etc/kubelet.yaml --config-dir=/etc/kubelet.d"}, "CRI-O /opt/cni/bin"},
		"kubeadm's flags, before the kubelet runs": {files{systemConfig: debian, "/etc/crio/crio.conf": crio,
			flagsFile: `KUBELET_KUBEADM_ARGS="--container-runtime-endpoint=unix:///run/containerd/containerd.sock"`}, nil, "containerd /usr/lib/cni"},
		"kubeadm's config, while the kubelet restarts": {files{systemConfig: debian, k3sConfig: containerdWith("/k3s"),
			"/var/lib/kubelet/config.yaml": "containerRuntimeEndpoint: unix:///run/containerd/containerd.sock\n"}, []string{"containerd"}, "containerd /usr/lib/cni"},

		"dockershim": {files{systemConfig: debian},
			[]string{"containerd", "kubelet --network-plugin=cni --cni-bin-dir=/a,/b"}, "dockershim /a /b"},
		"dockershim, from two files": {files{flagsFile: `KUBELET_KUBEADM_ARGS="--network-plugin=cni"`,
			"/etc/default/kubelet": "KUBELET_EXTRA_ARGS=--cni-bin-dir /a\n#KUBELET_EXTRA_ARGS=--cni-bin-dir=/old\n"}, nil, "dockershim /a"},
		"dockershim's flags on a CRI": {files{systemConfig: debian},
			[]string{"containerd", "kubelet --network-plugin=cni --container-runtime=remote"}, "containerd /usr/lib/cni"},
		"cri-dockerd": {files{systemConfig: debian}, []string{"containerd", "cri-dockerd --container-runtime-endpoint fd:// --cni-bin-dir=/a",
			"kubelet --container-runtime-endpoint=unix:///var/run/cri-dockerd.sock"}, "cri-dockerd /a"},
	} {
		t.Run(name, func(t *testing.T) {
			c.files.writeBelow(t, "/")
			for _, line := range c.running {
				run(t, line)
			}
			found := find(t, "/")
			assertSame(t, c.want, found.Name+" "+strings.Join(found.BinDirs, " "))
		})
	}
}

func TestK3sContainerdIsKnownByItsParent(t *testing.T) {
	files{
		systemConfig: containerdWith("/usr/lib/cni"), k3sConfig: containerdWith("/k3s"), rke2Config: containerdWith("/rke2"),
		flagsFile: `KUBELET_KUBEADM_ARGS="--network-plugin=cni"`,
	}.writeBelow(t, "/")
	run(t, "containerd")
	start(t, exec.Command(script(t, "k3s-server", "#!/bin/sh\n\"$1\"\nexit\n"), script(t, "containerd", idleScript)))
	assertSame(t, []string{"/k3s"}, find(t, "/").BinDirs)
}

func TestKubeletInAContainerCountsOnlyIfItHasTheNodesConfigs(t *testing.T) {
	for mounts, want := range map[string]string{
		"mount -t tmpfs own /etc":        "containerd", // as in kind
		"mount --bind /etc/cni /etc/cni": "dockershim", // as on RKE1
	} {
		t.Run(want, func(t *testing.T) {
			files{systemConfig: "", "/etc/cni/.keep": ""}.writeBelow(t, "/")
			cmd := exec.Command("/bin/sh", "-ec", mounts+`; exec "$0" --network-plugin=cni`, script(t, "kubelet", idleScript))
			cmd.SysProcAttr = &unix.SysProcAttr{Unshareflags: unix.CLONE_NEWNS}
			start(t, cmd)
			assertSame(t, want, find(t, "/").Name)
		})
	}
}

// A process that ends has no table of mounts, so nothing shows that it was in a container.
func TestARuntimeThatEndsWhileItIsReadDoesNotCount(t *testing.T) {
	for want, lineAfterwards := range map[string]string{"CRI-O": "crio\x00", "": ""} {
		root := files{"/proc/7/comm": "crio\n", "/proc/7/cmdline": "crio\x00"}.root(t)
		must(t, unix.Mkfifo(root+"/proc/7/mountinfo", 0o600))
		changed := make(chan error, 1)
		go func() {
			table, err := os.OpenFile(root+"/proc/7/mountinfo", os.O_WRONLY, 0) // this waits for the reader
			changed <- errors.Join(err, os.WriteFile(root+"/proc/7/cmdline", []byte(lineAfterwards), 0o644), table.Close())
		}()
		assertSame(t, want, find(t, root).Name)
		must(t, <-changed)
	}
}

func TestProcessesAreSeenThroughAMountOfTheNode(t *testing.T) {
	run(t, "kubelet --network-plugin=cni")
	view := "/run/node" // not a folder that the test removes
	must(t, os.MkdirAll(view, 0o755))
	must(t, unix.Mount("/", view, "", unix.MS_BIND|unix.MS_REC, ""))
	defer func() { must(t, unix.Unmount(view, unix.MNT_DETACH)) }()
	assertSame(t, "dockershim", find(t, view).Name)
}

func TestCRIOsFilesAndFlags(t *testing.T) {
	files{
		"/etc/crio/crio.conf":              "[crio.network]\nnetwork_dir = '/main/'\nplugin_dirs = ['/a', '/b', '/c']\ncni_default_network = 'pods'\n",
		"/etc/crio/crio.conf.d/10-cni":     "[crio.network]\nplugin_dirs = ['/d']\n",
		"/etc/crio/crio.conf.d/20/a.conf":  "[crio.network]\nplugin_dirs = [\n  '/e', # ours\n  '/f/',\n]\nplugin_dir = '/g'\n",
		"/etc/crio/crio.conf.d/30-runtime": "[crio.runtime]\ndefault_runtime = 'crun'\n",
	}.writeBelow(t, "/")
	want := runtimeconf.Runtime{Name: "CRI-O", Config: "/etc/crio/crio.conf.d/20/a.conf", ConfDir: "/main",
		BinDirs: []string{"/e", "/f", "/g"}, Network: "pods", SkipsInvalid: true, OwnLoopback: true}
	assertSame(t, want, find(t, "/"))

	run(t, "crio --config-dir= --cni-config-dir /flag --cni-plugin-dir=/h,/i --cni-plugin-dir /j --cni-default-network=")
	want.Config, want.ConfDir, want.BinDirs, want.Network = "its flags", "/flag", []string{"/h", "/i", "/j"}, ""
	assertSame(t, want, find(t, "/"))
}

func TestPodmansDropIns(t *testing.T) {
	found, err := runtimeconf.FindPodman(files{
		"/usr/share/containers/containers.conf":    "[network]\n#network_config_dir = '/old'\nnetavark_plugin_dirs = ['/a']\n",
		"/etc/containers/containers.conf":          "[network]\nnetwork_config_dir = '/nets'\nnetavark_plugin_dirs = ['/b']\n",
		"/etc/containers/containers.conf.d/1.conf": "[network]\nnetavark_plugin_dirs = ['/c', {append = true}]\n",
		"/etc/containers/containers.conf.d/2.conf": "[network]\nnetavark_plugin_dirs = ['/d']\n",
	}.root(t))
	must(t, err)
	assertSame(t, runtimeconf.Podman{NetworkDir: "/nets", PluginDirs: []string{"/b", "/c", "/d"}}, found)
}
