package integration

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"sync"
	"syscall"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

const (
	containerTool = "./test/integration/callers/container"
	multusFile    = testbed.ConfDir + "/00-multus.conf"
)

// buildCallers builds multus, multus-daemon, multus-shim and crio. They have
// modules of their own, which keeps client-go out of ours.
var buildCallers = buildOnce(func() error {
	return errors.Join(
		goBuild("callers/multus", "-ldflags=-s -w", "-o", cached("callers")+"/", "tool"),
		goBuild("callers/crio", "-ldflags=-s -w", "-o", cached("callers")+"/", "."))
})

// callers returns the folder of the programs that buildCallers builds.
func callers(t *testing.T) string {
	t.Helper()
	buildCallers(t)
	return cached("callers")
}

// installMultus puts the thin plugin and the thick one's shim where the runtime looks.
func installMultus(t *testing.T) {
	t.Helper()
	for _, name := range []string{"multus", "multus-shim"} {
		testbed.Must(t, os.Symlink(filepath.Join(callers(t), name), filepath.Join(testbed.BinDir, name)))
	}
}

// defineBlue gives the manager the manual's NetworkAttachmentDefinition "blue", and returns it as JSON.
func defineBlue(t *testing.T, node *testbed.Node) []byte {
	t.Helper()
	page, err := os.ReadFile("../../docs/networks.md")
	testbed.Must(t, err)
	block := regexp.MustCompile("```yaml\n([^`]*kind: NetworkAttachmentDefinition[^`]*)```").FindSubmatch(page)
	if block == nil {
		t.Fatal("docs/networks.md shows no NetworkAttachmentDefinition")
	}
	definition, err := yaml.YAMLToJSON(block[1])
	testbed.Must(t, err)
	_, err = node.Sim.AddNetwork(contrailsim.Network{Name: "default-domain:demo:blue", Subnets: contrailsim.Subnets("10.20.0.0/24")})
	testbed.Must(t, err)
	testbed.Must(t, node.Sim.DefineAttachment("demo", definition))
	return definition
}

// multusDaemon is the thick plugin with the config and the volumes of Multus's
// own DaemonSet. The daemon writes multusFile, and runs delegates in a chroot.
func multusDaemon(t *testing.T, node *testbed.Node, k *kubernetes, hostPID bool) *exec.Cmd {
	t.Helper()
	settings := t.TempDir()
	writeFile(t, filepath.Join(settings, "daemon-config.json"), []byte(`{"chrootDir": "/hostroot", "cniVersion": "0.4.0",
		"logLevel": "error", "logToStderr": true, "cniConfigDir": "/host/etc/cni/net.d", "multusAutoconfigDir": "/host/etc/cni/net.d",
		"multusConfigFile": "auto", "socketDir": "/host/run/multus/"}`))
	for _, dir := range []string{"/var/lib/cni/multus", "/run/netns"} {
		testbed.Must(t, os.MkdirAll(dir, 0o755))
	}
	testbed.Must(t, os.RemoveAll(multusFile))
	testbed.Must(t, syscall.Mount("", "/run", "", syscall.MS_SHARED, "")) // so that later sandboxes reach the container

	daemon := exec.Command(node.Tool(containerTool), t.TempDir(), "/bin/multus-daemon", callers(t)+":/bin",
		"/:/hostroot", testbed.ConfDir+":/host/etc/cni/net.d", testbed.BinDir+":/opt/cni/bin", "/run:/host/run",
		"/run/netns:/var/run/netns", "/var/lib/cni/multus:/var/lib/cni/multus", settings+":/etc/cni/net.d/multus.d",
		k.account+":/var/run/secrets/kubernetes.io/serviceaccount")
	host, port, _ := net.SplitHostPort(k.address)
	daemon.Env = []string{"KUBERNETES_SERVICE_HOST=" + host, "KUBERNETES_SERVICE_PORT=" + port, "USER=root", "HOME=/"}
	daemon.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if !hostPID {
		daemon.SysProcAttr.Cloneflags = syscall.CLONE_NEWPID
	}
	return daemon
}

func startMultusDaemon(t *testing.T, node *testbed.Node, k *kubernetes, hostPID bool) (stop func()) {
	t.Helper()
	daemon := multusDaemon(t, node, k, hostPID)
	daemon.Stderr = t.Output()
	// Pdeathsig follows the thread that starts the child, and making a sandbox ends a thread.
	runtime.LockOSThread()
	testbed.Must(t, daemon.Start())
	stop = sync.OnceFunc(func() { _, _ = daemon.Process.Kill(), daemon.Wait() })
	t.Cleanup(stop)
	testbed.Eventually(t, "the daemon writes its config", func() bool { data, _ := os.ReadFile(multusFile); return len(data) > 0 })
	return stop
}

func TestRealMultusDelegatesToUs(t *testing.T) {
	t.Parallel()
	binary := filepath.Join(callers(t), "multus")

	testbed.EachRelease(t, testbed.Options{Sim: threeNetworks}, func(t *testing.T, node *testbed.Node) {
		// The site's own file on the older release, and the newest CNI version on the other.
		defaultNetwork := node.Config
		if node.Sim.Release == contrailsim.R51 {
			defaultNetwork = testbed.FlatConfig
		}
		// The manager reads the same definition and annotation as Multus.
		blue := defineBlue(t, node)
		old := addPod(t, node, contrailsim.Pod{Namespace: "demo", Name: "web", Networks: "blue,blue@storage"})
		if len(old.Pod.Interfaces) != 3 {
			t.Fatalf("the manager makes nothing of the documented definition: the pod has %+v", old.Pod.Interfaces)
		}
		k := serveKubernetes(t, blue, old.Pod)
		multus := func(verb string, s *testbed.Sandbox) *testbed.Call {
			c := node.Call(verb, s)
			c.Binary = binary
			c.Config = fmt.Appendf(nil, `{"cniVersion": "1.0.0", "name": "multus", "type": "multus", "kubeconfig": %q, "delegates": [%s]}`,
				k.kubeconfig, defaultNetwork)
			return c
		}

		fresh, names := node.MustSandbox(t, old.Pod), []string{"eth0", "net1", "storage"}
		for _, s := range []*testbed.Sandbox{old, fresh} {
			added := mustRun(t, multus("ADD", s))
			testbed.AssertSame(t, "the pod's links", plannedLinks(s, names...), kernelLinks(t, s))
			testbed.AssertSame(t, "the pod's routes", defaultRoute(s), kernelRoutes(t, s))
			testbed.AssertSame(t, "reported links", plannedLinks(s, "eth0"), reportedLinks(s, added))
			k.assertStatus(t, s, names...)
		}
		mustRun(t, multus("DEL", old))
		fresh.AssertReaches(t, fresh.Gateways()...)
		if node.Sim.Release == contrailsim.R2008 {
			mustRun(t, multus("CHECK", fresh))
		}
		mustRun(t, multus("DEL", fresh))
		node.AssertClean(t)
	}, multiNetworkReleases...)
}
