package integration

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

func byHandWithoutCapabilities(t *testing.T, status int, args ...string) string {
	t.Helper()
	var out bytes.Buffer
	cmd := exec.Command(builtPlugin, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{}, &out, &out
	testbed.Must(t, testbed.StartWithoutCapabilities(cmd))
	err := cmd.Wait()
	if cmd.ProcessState.ExitCode() != status {
		t.Fatalf("opencontrail %q: %v, want status %d\n%s", args, err, status, &out)
	}
	return out.String()
}

func TestWhatCannotBeSeenIsNeitherHealthNorDamage(t *testing.T) {
	t.Parallel()
	for name, hide := range map[string]func(*testing.T, *testbed.Node, *testbed.Sandbox){
		"no capabilities": nil,
		"no /run/netns": func(t *testing.T, _ *testbed.Node, _ *testbed.Sandbox) {
			testbed.Must(t, unix.Mount("tmpfs", "/run/netns", "tmpfs", 0, ""))
		},
		"the path is another namespace here": func(t *testing.T, node *testbed.Node, s *testbed.Sandbox) {
			testbed.Must(t, unix.Mount(newContainer(t, node).Netns, s.Netns, "", unix.MS_BIND, ""))
		},
	} {
		t.Run(name, func(t *testing.T) {
			onNode(t, func(node *testbed.Node) {
				web := attach(t, node, "web")
				look := func(status int, args ...string) string { return byHandWithoutCapabilities(t, status, args...) }
				if hide != nil {
					hide(t, node, web)
					look = func(status int, args ...string) string { return byHand(t, status, args...).Stdout }
				}
				for _, args := range [][]string{{"doctor"}, {"doctor", "demo/web"}} {
					out := look(0, args...)
					testbed.AssertSays(t, out, "warn", "were not checked")
					if strings.Contains(out, "kernel, port") {
						t.Errorf("%q vouches for what it has not seen:\n%s", args, out)
					}
				}
				testbed.AssertSays(t, strings.Join(strings.Fields(look(0, "ports")), " "), "? ok ok", "only the host's end")

				// What can be seen from outside still counts.
				testbed.Must(t, os.Remove(filepath.Join(testbed.PortsDir, web.VMI())))
				testbed.AssertSays(t, look(1, "doctor"), "is missing", "opencontrail repair")
				testbed.Must(t, web.Netlink.LinkSetDown(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: "eth0"}}))
				testbed.AssertSays(t, look(1, "ports"), "no carrier")
			})
		})
	}
}

func TestDoctorChecksTheDelegateThatMultusUses(t *testing.T) {
	t.Parallel()
	callers(t)
	const multus = `{"cniVersion": "0.3.1", "name": "multus-cni-network", "type": "multus-shim", %s}`
	for name, place := range map[string]func(*testing.T, testbed.Config) string{
		"inline": func(_ *testing.T, delegate testbed.Config) string { return fmt.Sprintf(`"delegates": [%s]`, delegate) },
		"inline list": func(_ *testing.T, delegate testbed.Config) string {
			return fmt.Sprintf(`"delegates": [%s]`, delegate.Chain())
		},
		"by the thick plugin's path": func(t *testing.T, delegate testbed.Config) string {
			writeFile(t, testbed.ConfDir+"/20-pods.conf", delegate.String())
			return `"clusterNetwork": "/host/etc/cni/net.d/20-pods.conf"`
		},
		"by name": func(t *testing.T, delegate testbed.Config) string {
			writeFile(t, testbed.ConfDir+"/20-pods.conf", delegate.Set("name", "pods").String())
			return `"clusterNetwork": "pods", "confDir": "/host/etc/cni/net.d"`
		},
	} {
		t.Run(name, func(t *testing.T) {
			onNode(t, func(node *testbed.Node) {
				installMultus(t)
				writeFile(t, "/run/multus/multus.sock", "") // its daemon runs
				delegate := func(config testbed.Config) {
					writeFile(t, testbed.ConfDir+"/00-multus.conf", fmt.Sprintf(multus, place(t, config)))
				}
				delegate(node.Config.With("mtu", 1400))
				testbed.AssertSays(t, doctor(t, node, 0).with("ok").of("runtime"), "00-multus.conf", "hands pods to")
				delegate(node.Config.With("mtu", "jumbo"))
				doctor(t, node, 1).assertFailures(t, failedCheck("config", "jumbo", "correct the file"))
				delegate(node.Config.With("vrouter.port", 9099))
				doctor(t, node, 1).assertFailures(t, failedCheck("agent", "127.0.0.1:9099", "vrouter.port"))
			})
		})
	}
}

func TestDoctorReadsTheRuntimesOwnConfig(t *testing.T) {
	t.Parallel()
	const (
		containerd = "version = %d\n[plugins.\"io.containerd.grpc.v1.cri\".cni]\n  # conf_dir = \"/etc/old\"\n  conf_dir = %q\n"
		flags      = "/var/lib/kubelet/kubeadm-flags.env"
		k3s        = "/var/lib/rancher/k3s/agent/etc/cni/net.d"
	)
	for name, c := range map[string]struct {
		path, content, cniVersion string
		want                      finding
	}{
		"containerd's folder": {"/etc/containerd/config.toml", fmt.Sprintf(containerd, 3, "/etc/other.d"), "1.1.0", failedCheck("config", "/etc/other.d", reinstall)},
		"k3s's folder":        {"/var/lib/rancher/k3s/agent/etc/containerd/config.toml", fmt.Sprintf(containerd, 2, k3s), "0.4.0", failedCheck("config", k3s, reinstall)},
		"CRI-O's folder":      {"/etc/crio/crio.conf.d/10-cni.conf", "[crio.network]\nnetwork_dir='/etc/kubernetes/cni/net.d/'\n", "0.4.0", failedCheck("config", "/etc/kubernetes/cni", reinstall)},
		"dockershim's version": {flags, `KUBELET_KUBEADM_ARGS="--network-plugin=cni --pod-infra-container-image=pause"`, "1.0.0",
			failedCheck("runtime", "too old for CNI 1.0.0", "--cni-version 0.4.0")},
		"containerd's version": {"/etc/containerd/config.toml", fmt.Sprintf(containerd, 2, testbed.ConfDir), "1.1.0", finding{"runtime", "warn", "may be too old", ""}},
		"a kubelet on a CRI":   {flags, `KUBELET_KUBEADM_ARGS="--container-runtime-endpoint=unix:///run/c.sock"`, "1.1.0", finding{"runtime", "ok", configFile, ""}},
	} {
		t.Run(name, func(t *testing.T) {
			onNode(t, func(node *testbed.Node) {
				testbed.Must(t, os.MkdirAll(filepath.Dir(c.path), 0o755))
				writeFile(t, c.path, c.content)
				node.Configure(t, node.Config.Version(c.cniVersion))
				if c.want.Status == "fail" {
					doctor(t, node, 1).assertFailures(t, c.want)
				} else {
					testbed.AssertSays(t, doctor(t, node, 0).with(c.want.Status).of("runtime"), c.want.Detail)
				}
			})
		})
	}
}

func TestDoctorCountsThePodsThatADownAgentHurts(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		attach(t, node, "web")
		node.MustAdd(t, node.MustPod(t, "db", "pod-network", "pod-network"))
		node.Sim.Agent.Stop()
		testbed.AssertSays(t, doctor(t, node, 1).of("agent"), "Running pods are hurt", "2 on this node")
	})
}

func TestOfficialKeysAreNoMisspellings(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		node.Configure(t, node.Config.With("mode", "k8s").With("network-name", "default").With("mesos-ip", "localhost").With("mesos-port", "6991"))
		testbed.AssertSame(t, "warnings", findings{}, doctor(t, node, 0).with("warn"))
	})
}

func TestPodsOfEveryStateFolderAreSeenOrCalledUnknown(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		node.Configure(t, node.Config.With("state-dir", "/var/lib/other"))
		web := attach(t, node, "web")
		testbed.Must(t, os.Remove(portFile(web)))
		testbed.AssertSays(t, byHand(t, 1, "ports").Stdout, "demo/web", "is missing")
		testbed.AssertSays(t, byHand(t, 1, "doctor").Stdout, "1 of 1 differ")

		testbed.Must(t, os.RemoveAll("/var/lib/other"))
		const reason = "its record in /var/lib/other is lost"
		testbed.AssertSays(t, byHand(t, 0, "ports").Stdout, web.VMI(), "was not checked", reason)
		testbed.AssertSays(t, byHand(t, 1, "repair").Stdout, "could not look at", reason)
		doctor := byHand(t, 0, "doctor").Stdout
		testbed.AssertSays(t, doctor, "1 of 1 were not checked", reason)
		if strings.Contains(doctor, "agree") {
			t.Error("doctor reports health")
		}
	})
}

func TestAgentThatIsSlowOrSilentMakesNoPodDamaged(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		faults := map[string]contrailsim.Fault{"/port/" + attach(t, node, "unanswered").VMI(): {Hang: true}}
		for _, name := range []string{"web", "db"} {
			faults["/port/"+attach(t, node, name).VMI()] = contrailsim.Fault{Delay: time.Second}
		}
		node.Sim.Agent.SetHook(func(r contrailsim.Request) contrailsim.Fault { return faults[r.Path] })
		testbed.AssertSays(t, byHand(t, 0, "doctor").Stdout, "1 of 3 were not checked, such as demo/unanswered", "no answer in time", "2 attached")
	})
}
