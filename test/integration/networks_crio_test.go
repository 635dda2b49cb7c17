package integration

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// crio has ocicni, which is CRI-O's CNI layer, add, check or del some sandboxes, or restart with them.
func crio(t *testing.T, verb string, sandboxes ...*testbed.Sandbox) error {
	t.Helper()
	var pods []map[string]string
	for _, s := range sandboxes {
		pods = append(pods, map[string]string{"Namespace": s.Pod.Namespace, "Name": s.Pod.Name, "UID": s.Pod.UID, "ID": s.ContainerID, "NetNS": s.Netns})
	}
	input, err := json.Marshal(pods)
	testbed.Must(t, err)
	cmd := exec.Command(filepath.Join(callers(t), "crio"), verb, testbed.ConfDir, testbed.BinDir, callers(t))
	cmd.Env, cmd.Stdin = []string{"PATH=" + os.Getenv("PATH")}, bytes.NewReader(input)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("crio %s: %w\n%s", verb, err, out)
	}
	return nil
}

// onCRIONode runs body on a node where the default settings would find no pod.
func onCRIONode(t *testing.T, flags []string, body func(*testbed.Node)) {
	t.Helper()
	t.Parallel()
	callers(t)
	options := testbed.Options{Sim: threeNetworks, NoInstall: true, Tools: []string{containerTool}}
	options.Sim.Cluster, options.Sim.Agent = "prod", "127.0.0.1:9191"
	testbed.Run(t, options, func(node *testbed.Node) {
		_, err := node.Install(append(flags, "--cni-version", "1.1.0", "--mtu", "1400", "--cluster-name", "prod", "--vrouter-port", "9191")...)
		testbed.Must(t, err)
		body(node)
	})
}

// restartCRIO has CRI-O come back with one pod running and one whose sandbox died meanwhile.
func restartCRIO(t *testing.T, node *testbed.Node, running, died *testbed.Sandbox) {
	t.Helper()
	stop := running.KeepPinging(t, running.Gateways()...)
	testbed.Must(t, died.Destroy())
	testbed.Must(t, crio(t, "restart", running))
	testbed.Must(t, crio(t, "check", running))
	stop()
	if !regexp.MustCompile(`msg=done.*command=GC`).MatchString(node.Log()) {
		t.Error("no GC has reached the plugin")
	}
}

func TestCRIOCallsUs(t *testing.T) {
	onCRIONode(t, nil, func(node *testbed.Node) {
		web, died := node.MustPod(t, "web", "pods", "blue"), node.MustPod(t, "died")
		testbed.Must(t, crio(t, "add", web, died))
		testbed.AssertSame(t, "the pod's links", plannedLinks(web, "eth0", "eth1"), kernelLinks(t, web))
		restartCRIO(t, node, web, died)
		testbed.Must(t, crio(t, "del", web))
		node.AssertClean(t)
	})
}

// CRI-O lists its pods under Multus's network. It sends GC for each file in the
// folder, so ours gets a null list while every pod on the node is ours.
func TestCRIORestartsUnderMultus(t *testing.T) {
	t.Parallel()
	conflist := []string{"--conf-name", "11-opencontrail.conflist"}
	for name, tc := range map[string]struct {
		flags          []string
		thick, hostPID bool
	}{
		"thin":                  {flags: conflist},
		"thick":                 {thick: true, hostPID: true},
		"thick without hostPID": {thick: true},
		// Here Multus leaves the "contrail" object out of the default network's DEL.
		"thick with a conflist": {flags: append(conflist, "--state-dir", "/var/lib/records"), thick: true, hostPID: true},
	} {
		t.Run(name, func(t *testing.T) {
			onCRIONode(t, tc.flags, func(node *testbed.Node) {
				installMultus(t)
				blue := defineBlue(t, node)
				pod := func(name string) *testbed.Sandbox {
					return addPod(t, node, contrailsim.Pod{Namespace: "demo", Name: name, Networks: "blue"})
				}
				web, died := pod("web"), pod("died")
				// kube-manager reads only the name and the interface from these annotations.
				requests := map[*testbed.Sandbox]string{}
				pods := []contrailsim.Pod{web.Pod, died.Pod}
				for i, request := range []string{`"ips": ["10.20.0.77/24"]`, `"mac": "` + otherMAC + `"`, `"cni-args": {"ips": ["10.20.0.77"]}`} {
					s := pod(fmt.Sprint("asking-", i))
					s.Pod.Networks = `[{"name": "blue", ` + request + `}]`
					requests[s] = request
					pods = append(pods, s.Pod)
				}
				k := serveKubernetes(t, blue, pods...)
				restartMultus := func() {}
				if tc.thick {
					stop := startMultusDaemon(t, node, k, tc.hostPID)
					restartMultus = func() { stop(); startMultusDaemon(t, node, k, tc.hostPID) }
				} else {
					writeFile(t, multusFile, fmt.Appendf(nil, `{"cniVersion": "1.1.0", "name": "multus-cni-network", "type": "multus",
						"kubeconfig": %q, "delegates": [%s]}`, k.kubeconfig, node.Installed))
				}

				web = node.MustSandbox(t, web.Pod) // after the daemon's start
				for _, s := range []*testbed.Sandbox{web, died} {
					testbed.Must(t, crio(t, "add", s))
					testbed.AssertSame(t, "the pod's links", plannedLinks(s, "eth0", "net1"), kernelLinks(t, s))
					testbed.AssertSame(t, "their MTUs", []int{1400, 1400}, []int{mtuOf(t, s, "eth0"), mtuOf(t, s, "net1")})
					k.assertStatus(t, s, "eth0", "net1")
				}
				for s, request := range requests {
					if err := crio(t, "add", s); err == nil || !strings.Contains(err.Error(), "is requested for net1") {
						t.Errorf("a pod that asks for %s: %v", request, err)
					}
				}
				restartMultus()
				restartCRIO(t, node, web, died)
				if report, err := exec.Command(node.Plugin(), "doctor", "demo/web").CombinedOutput(); err != nil {
					t.Errorf("doctor: %v\n%s", err, report)
				}
				testbed.Must(t, crio(t, "del", web))
				node.AssertClean(t)
			})
		})
	}
}
