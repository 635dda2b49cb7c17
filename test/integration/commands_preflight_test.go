package integration

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/internal/preflight"
	"github.com/opencontrail/cni/internal/program"
	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

const (
	containerdConfig = "/etc/containerd/config.toml"
	multicallTool    = "./test/integration/callers/multicall"
)

func containerdsDefault(t *testing.T, release string) string {
	t.Helper()
	return readFile(t, "../../internal/runtimeconf/testdata/containerd-"+release+".toml")
}

// assertGreen wants doctor to have no warning, and the monitor to be ready.
func assertGreen(t *testing.T, node *testbed.Node, m monitor) findings {
	t.Helper()
	found := doctor(t, node, 0)
	testbed.AssertSame(t, "warnings", findings{}, found.with("warn"))
	m.assertPage("/readyz", 200, "ok")
	return found
}

// assertRed wants doctor, /readyz and the monitor's log to name a cause.
func assertRed(t *testing.T, node *testbed.Node, m monitor, says ...string) {
	t.Helper()
	testbed.AssertSays(t, fmt.Sprint(doctor(t, node, 1).with("fail")), says...)
	for _, part := range says {
		m.assertPage("/readyz", 503, part)
	}
	m.awaitLog(append(says, "subject=readiness")...)
}

func TestContainerdsOwnDefaultsAreSound(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		m := startMonitor(t)
		for _, release := range []string{"1.6.20", "2.1.4", "2.4.3"} {
			writeFile(t, containerdConfig, containerdsDefault(t, release))
			testbed.AssertSays(t, assertGreen(t, node, m).of("runtime"), "containerd", configFile)
		}
	})
}

func TestProgramsAreLookedForWhereTheRuntimeLooks(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		m := startMonitor(t)
		writeFile(t, containerdConfig, strings.Replace(containerdsDefault(t, "1.6.20"), testbed.BinDir, "/usr/lib/cni", 1))
		assertRed(t, node, m, "/usr/lib/cni/opencontrail is missing")
		doctor(t, node, 0, "--bin-dir", testbed.BinDir)

		// Only loopback is in the first folder. The plugin and portmap are in the second.
		writeFile(t, containerdConfig, strings.Replace(containerdsDefault(t, "2.1.4"), "bin_dirs = [", "bin_dirs = ['/opt/first', ", 1))
		testbed.Must(t, errors.Join(os.Mkdir("/opt/first", 0o755), os.Rename(installedLoopback, "/opt/first/loopback")))
		found := assertGreen(t, node, m)
		testbed.AssertSays(t, found.of("binary"), "/opt/first/loopback", installedPlugin)
		testbed.AssertSays(t, found.of("host ports"), testbed.BinDir+"/portmap")
		m.awaitLog("well again", "subject=readiness")
	})
}

func TestMonitorTakesAFolderOfPrograms(t *testing.T) {
	onNode(t, func(*testbed.Node) {
		testbed.Must(t, os.Rename(testbed.BinDir, "/opt/moved"))
		running, err := testbed.StartMonitor(monitorInterval, "--bin-dir", "/opt/moved")
		testbed.Must(t, err)
		defer running.Kill()
		monitor{running, t}.assertPage("/readyz", 200, "ok")
	})
}

func TestProgramsAreFoundWhereTheyWereInstalled(t *testing.T) {
	onNodeWith(t, testbed.Options{NoInstall: true}, func(node *testbed.Node) {
		_, err := node.Install("--bin-dir", "/opt/elsewhere")
		testbed.Must(t, err)
		startMonitor(t).assertPage("/readyz", 200, "ok")
		testbed.AssertSays(t, output(t, "/opt/elsewhere/opencontrail", "doctor"), "/opt/elsewhere/loopback works")
		flags := output(t, testbed.Installer, "render", "kubelet-flags", "--kubelet-version=1.23", "--runtime=docker")
		testbed.AssertSays(t, flags, "--cni-bin-dir=/opt/elsewhere\n")
	})
}

// An agent before 2008 leaks memory at each request for a route that it lacks.
func TestReadinessDoesNotProbeTheAgentsRelease(t *testing.T) {
	onReleases(t, func(t *testing.T, node *testbed.Node) {
		startMonitor(t).assertPage("/readyz", 200, "ok")
		for _, request := range node.Sim.Agent.Requests() {
			if strings.HasPrefix(request.Path, "/vm-cfg/") {
				t.Errorf("the agent was asked for %s", request.Path)
			}
		}
	}, contrailsim.R41)
}

func TestDoctorDoesNotQuoteABrokenRuntimeConfig(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		writeFile(t, containerdConfig, "version = 2\npassword = "+keystonePassword+"\n") // doctor looks for that password
		testbed.AssertSays(t, doctor(t, node, 0).with("warn").of("runtime"), containerdConfig, "line 2")
	})
}

func TestMisspeltChainIsRedEverywhere(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		testbed.Must(t, os.Remove(configFile))
		writeFile(t, configFile+"list", node.Config.Chain(`{"type": "bandwdth"}`))
		assertRed(t, node, startMonitor(t), "bandwdth is missing")
	})
}

func TestWorkingConfigOfAnotherPluginStopsNoPod(t *testing.T) {
	onNodeWith(t, testbed.Options{Tools: []string{testbed.PTP}}, func(node *testbed.Node) {
		m := startMonitor(t)
		writeFile(t, testbed.ConfDir+"/05-ptp.conf", `{"cniVersion": "1.0.0", "name": "other", "type": "ptp"}`)
		assertRed(t, node, m, "05-ptp.conf", "ptp is missing")
		testbed.Must(t, os.Symlink(node.Tool(testbed.PTP), testbed.BinDir+"/ptp"))
		doctor(t, node, 1).assertFailures(t, failedCheck("runtime", "05-ptp.conf", "remove that file"))
		m.assertPage("/readyz", 200, "ok")
	})
}

func TestConfigThatCRIOPassesOverIsNoFault(t *testing.T) {
	onCRIONode(t, nil, func(node *testbed.Node) {
		writeFile(t, "/etc/crio/crio.conf", "")
		writeFile(t, testbed.ConfDir+"/00-cut.conf", "{")
		writeFile(t, testbed.ConfDir+"/05-flannel.conf", flannel)
		testbed.Must(t, os.Remove(installedLoopback))
		web := node.MustPod(t, "web")
		testbed.Must(t, crio(t, "add", web))
		web.AssertReaches(t, web.Gateways()...)
		doctor(t, node, 0)
		startMonitor(t).assertPage("/readyz", 200, "ok")
	})
}

func TestLoopbackThatIsALinkToAMultiCallProgram(t *testing.T) {
	onNodeWith(t, testbed.Options{Tools: []string{multicallTool}}, func(node *testbed.Node) {
		testbed.Must(t, errors.Join(os.Remove(installedLoopback), os.Symlink(node.Tool(multicallTool), installedLoopback)))
		testbed.AssertSays(t, assertGreen(t, node, startMonitor(t)).of("binary"), installedLoopback+" works")

		// The DaemonSet's installer sees the node below a folder, where the link's target is another.
		const root = "/run/node"
		writeFile(t, root+"/data/cni", readFile(t, node.Tool(multicallTool)))
		testbed.Must(t, errors.Join(os.Chmod(root+"/data/cni", 0o755), os.Symlink("/data/cni", root+"/loopback")))
		_, err := program.Versions(t.Context(), root, "/loopback")
		testbed.Must(t, err)
	})
}

func TestProgramsThatNeedALibcAreUnknownWithoutOne(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		for _, path := range []string{installedLoopback, testbed.BinDir + "/portmap"} {
			writeFile(t, path, readFile(t, "/bin/sh")) // linked dynamically, as Debian's plugins are
		}
		hide := func(file string) {
			dir := filepath.Dir(file)
			testbed.Must(t, unix.Mount("tmpfs", dir, "tmpfs", 0, ""))
			t.Cleanup(func() { testbed.Must(t, unix.Unmount(dir, 0)) })
		}
		loaders, _ := filepath.Glob("/lib*/ld-*.so.*")
		for _, loader := range loaders {
			hide(loader)
		}
		// On a node, that is damage. Our image has no shell either.
		doctor(t, node, 1).assertFailures(t, failedCheck("binary", "which the node lacks", reinstall))
		hide("/bin/sh")
		unknown := doctor(t, node, 0).with("warn")
		testbed.AssertSays(t, unknown.of("binary"), installedLoopback, "was not run", "libc")
		testbed.AssertSays(t, unknown.of("host ports"), "portmap was not checked", "libc")
		startMonitor(t).assertPage("/readyz", 200, "ok")
	})
}

func TestInTheDaemonSetTheInstallersFindingsCount(t *testing.T) {
	onNode(t, func(*testbed.Node) {
		const status = "/run/installer.json"
		env := []string{"OPENCONTRAIL_STATUS_FILE=" + status}
		cmd := exec.Command(testbed.Monitor)
		cmd.Env = env
		running, err := testbed.StartMonitorCommand(cmd)
		testbed.Must(t, err)
		defer running.Kill()
		m := monitor{running, t}
		assertBoth := func(exit, code int, says string) {
			t.Helper()
			doctor := testbed.Command(builtPlugin, "doctor")
			doctor.Env = env
			out := testbed.MustExecute(t, doctor)
			out.AssertStatus(t, exit)
			testbed.AssertSays(t, out.Stdout, says)
			m.assertPage("/readyz", code, says)
		}
		assertBoth(1, 503, "first pass")

		testbed.Must(t, os.Remove(installedLoopback)) // as a link out of the container's mounts looks
		testbed.Must(t, preflight.WriteStatus(status, nil, time.Hour))
		assertBoth(0, 200, "ok")
		testbed.Must(t, os.Remove(installedPortmap))
		doctor := testbed.Command(builtPlugin, "doctor")
		doctor.Env = env
		testbed.AssertSays(t, testbed.MustExecute(t, doctor).Stdout, "portmap was not checked")

		testbed.Must(t, os.Remove(configFile))
		refusal := preflight.Finding{Check: "runtime", Status: "fail", Detail: "a wrong folder", Advice: "set binDir to /usr/lib/cni", StopsPods: true}
		testbed.Must(t, preflight.WriteStatus(status, []preflight.Finding{refusal}, time.Hour))
		assertBoth(1, 503, "set binDir to /usr/lib/cni")
		m.awaitLog("subject=readiness", "set binDir to /usr/lib/cni")
	})
}

func TestCallInheritsFromTheFolderOfTheRuntimeThatMadeIt(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		writeFile(t, containerdConfig, `plugins.cri.cni.conf_dir = "/etc/idle.d"`)
		writeFile(t, "/etc/idle.d/a.conf", bareConfig.With("mtu", 1300))
		writeFile(t, "/etc/used.d/a.conf", bareConfig.With("mtu", 1400))
		writeFile(t, "/etc/used.toml", `plugins.cri.cni.conf_dir = "/etc/used.d"`)
		const runtime = "/opt/containerd"
		writeFile(t, runtime, "#!/bin/sh\n"+installedPlugin+"\nexit\n")
		testbed.Must(t, os.Chmod(runtime, 0o755))

		web := node.MustPod(t, "web")
		add := node.Call("ADD", web)
		add.Binary, add.Config = runtime, bareConfig
		cmd := add.Command()
		cmd.Args = append(cmd.Args, "--config", "/etc/used.toml")
		testbed.Must(t, cmd.Run())
		testbed.AssertSame(t, "the MTU", 1400, mtuOf(t, web, "eth0"))
	})
}
