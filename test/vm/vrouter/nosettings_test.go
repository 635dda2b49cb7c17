//go:build vrouter

package vrouter

import (
	"errors"
	"os"
	"testing"
	"time"

	"github.com/containernetworking/cni/pkg/types"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

var noSettings = testbed.Config(`{"cniVersion": "1.0.0", "name": "opencontrail", "type": "opencontrail"}`)

func TestClusterNamedProdWithTLS(t *testing.T) {
	setup := introspectTLS{Folder: usualTLSFolder, WantsCertificate: true}
	setup.install(t, bothNodes...)
	useCluster(t, useManagerOf(t, "prod"), setup.agentSettings()...)

	for name, sendsUID := range map[string]bool{"no settings, by UID": true, "no settings, by namespace and name": false} {
		t.Run(name, func(t *testing.T) {
			beginOnBoth(t)
			var pods []placedPod
			for _, m := range bothNodes {
				m.startAfresh(t, noSettings)
				p := m.newPod(t)
				if !sendsUID {
					p = p.withoutUID(t)
				}
				p.mustRun(t, "ADD")
				p.serve(t, servedPort)
				pods = append(pods, p)
				log, err := takeLog(m, nothing{})
				testbed.Must(t, err)
				testbed.AssertSays(t, log, "cluster=prod")
			}
			pods[1].assertReaches(t, pods[0].ips()...)
			pods[0].assertReaches(t, pods[1].ips()...)
			got, err := echoTCP(node1, pods[0].probe(pods[1].ips()[0], megabyte))
			testbed.Must(t, err)
			testbed.AssertSame(t, "who answers", pods[1].Name, got.Server)
			testbed.AssertSays(t, command(t, 0, "doctor"), "connected to control node")
		})
	}

	t.Run("a wrong cluster-name gets the right one", func(t *testing.T) {
		const timeout = 10 * time.Second
		begin(t)
		node1.startAfresh(t, noSettings.With("cluster-name", "k8s").With("timeout", timeout.String()))
		web := newPod(t)
		_, err := node.Add(web)
		testbed.AssertCNIError(t, err, types.ErrInvalidNetworkConfig, "cluster-name", `"k8s"`, `"prod"`)

		// With no UID that may be another cluster's pod, and this one may yet come.
		web.OmitUID = true
		_, err = node.Add(web)
		testbed.AssertCNIError(t, err, types.ErrTryAgainLater, "cluster-name", `"k8s"`, `"prod"`)
	})
}

// useManagerOf has the test's pods made by a simulator of a cluster with this name, which
// has only kube-manager's pod network. No node knows where its config API is.
func useManagerOf(t *testing.T, cluster string) *contrailsim.Sim {
	t.Helper()
	const anyPort = "127.0.0.1:0"
	sim, err := contrailsim.Start(contrailsim.Options{
		Cluster: cluster, Timing: contrailsim.Realistic,
		NoDatapath: true, Agent: anyPort, Introspect: anyPort, API: []string{anyPort}, PortsDir: t.TempDir(),
	})
	testbed.Must(t, err)
	sim.Agent.Stop()
	usualSim, usualRouter := node.Sim, secondRouter
	t.Cleanup(func() {
		node.Sim, secondRouter = usualSim, usualRouter
		testbed.Must(t, sim.Close())
	})
	node.Sim, secondRouter = sim, sim.AddRouter(node2.name)
	return sim
}

// withoutUID gives the pod another sandbox, whose runtime sends no K8S_POD_UID.
func (p placedPod) withoutUID(t *testing.T) placedPod {
	t.Helper()
	pod := p.Pod
	pod.UID = ""
	return p.node.newSandbox(t, pod)
}

// startAfresh installs a config until the test ends. As a reboot would, it
// takes away what earlier calls have found out.
func (m *machine) startAfresh(t *testing.T, config testbed.Config) {
	t.Helper()
	usual, err := installAfresh(m, config)
	testbed.Must(t, err)
	t.Cleanup(func() {
		_, err := installAfresh(m, usual)
		testbed.Must(t, err)
	})
}

// installAfresh returns the config that the node had.
var installAfresh = onEitherNode("installAfresh", func(config testbed.Config) (testbed.Config, error) {
	earlier := node.Config
	node.Config = config
	return earlier, errors.Join(node.WriteConfig("11-opencontrail.conf", config), os.RemoveAll(testbed.RunDir))
})
