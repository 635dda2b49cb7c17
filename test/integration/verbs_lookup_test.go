package integration

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

func TestPodNeverGetsAnotherVMsPortThatHasItsName(t *testing.T) {
	onReleases(t, func(t *testing.T, node *testbed.Node) {
		node.Configure(t, node.Config.With("lookup", "apiserver").With("timeout", shortTimeout))
		for name, withoutUID := range map[string]bool{"static": false, "no-uid": true} {
			t.Run(name, func(t *testing.T) {
				foreign, err := node.Sim.AddForeignVM("demo", name, "")
				testbed.Must(t, err)
				pod := node.MustSandbox(t, contrailsim.Pod{Namespace: "demo", Name: name, UID: foreign.VMI, Static: true})
				add := node.Call("ADD", pod)
				if withoutUID {
					add.Args = "K8S_POD_NAMESPACE=demo;K8S_POD_NAME=" + name
				}
				_, err = add.Run()
				if node.Sim.Release == contrailsim.R32 {
					testbed.AssertCNIError(t, err, testbed.CodeUnsatisfied, foreign.VM, "not a pod's")
				} else {
					testbed.AssertCNIError(t, err, testbed.CodeTryLater, "has no VMI of VM")
				}
				testbed.AssertSame(t, "POSTs", 0, node.Sim.Agent.Count("POST", "/port"))
				node.AssertClean(t)
			})
		}
	})
}

func TestStaticPodNeverGetsAVMThatOnlyHasItsName(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		for _, lookup := range []string{"agent", "apiserver"} {
			node.Configure(t, node.Config.With("lookup", lookup).With("timeout", shortTimeout))
			notAnnotated := contrailsim.Interface{Annotations: []contrailsim.Annotation{}}
			pod, err := node.AddPod(contrailsim.Pod{Name: lookup, Static: true, Interfaces: []contrailsim.Interface{notAnnotated}})
			testbed.Must(t, err)

			_, err = node.Add(pod)
			testbed.AssertCNIError(t, err, testbed.CodeTryLater, pod.Pod.UID, "not annotated as this pod's")
			testbed.AssertSame(t, "POSTs", 0, node.Sim.Agent.Count("POST", "/port"))
			node.AssertClean(t)
		}
	})
}

func TestStaticPodGetsItsOwnPortBesideOneThatHasItsName(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		node.Configure(t, node.Config.With("lookup", "apiserver"))
		_, err := node.Sim.AddForeignVM("demo", "web", "")
		testbed.Must(t, err)
		pod, err := node.AddPod(contrailsim.Pod{Namespace: "demo", Name: "web", Static: true})
		testbed.Must(t, err)
		node.MustAdd(t, pod)
		assertAttached(t, pod)
	})
}

func TestLookupInTheConfigAPINeedsAUserWhoSeesThePods(t *testing.T) {
	t.Parallel()
	opts := testbed.Options{Sim: contrailsim.Options{
		TLS: true, Keystone: &contrailsim.Credentials{User: "member", Password: "secret", Project: "demo", Member: true},
	}}
	testbed.Run(t, opts, func(node *testbed.Node) {
		node.Sim.Keystone.AddAccount(contrailsim.Credentials{User: "reader", Password: "secret", Project: "demo", ReadOnly: true})
		node.Sim.Keystone.SetRules(contrailsim.Rules{"virtual-network": "R", "network-ipam": "R", "virtual-machine-interface": "R", "instance-ip": "R"})
		ca, credentials := filepath.Join(t.TempDir(), "ca.pem"), filepath.Join(t.TempDir(), "credentials.json")
		testbed.Must(t, os.WriteFile(ca, node.Sim.CA, 0o644))
		become := func(user string) {
			login := fmt.Appendf(nil, `{"auth-url": "%s/v3", "username": %q, "password": "secret", "project": "demo"}`, node.Sim.Keystone.URL(), user)
			testbed.Must(t, os.WriteFile(credentials, login, 0o600))
		}
		node.Configure(t, node.Config.With("lookup", "apiserver").With("apiserver.ca-file", ca).With("apiserver.credentials-file", credentials))
		pod := node.MustPod(t, "web")

		become("member")
		const advice = "global_read_only_role"
		_, err := node.Add(pod)
		testbed.AssertCNIError(t, err, testbed.CodeBadConfig, "hides the pods", advice)
		_, err = node.Call("STATUS", nil).Run()
		testbed.AssertCNIError(t, err, testbed.CodeCannotAdd, "hides the pods", advice)
		if report, err := exec.Command(node.Plugin(), "doctor").Output(); err == nil || !strings.Contains(string(report), advice) {
			t.Errorf("doctor ends with %v, and reports:\n%s", err, report)
		}

		become("reader")
		node.Sim.API.SetHook(func(r contrailsim.Request) contrailsim.Fault {
			if r.Is("GET", "/obj-perms") {
				return contrailsim.Fault{Status: http.StatusServiceUnavailable}
			}
			return contrailsim.Fault{}
		})
		_, err = node.Call("STATUS", nil).Run()
		testbed.AssertCNIError(t, err, testbed.CodeCannotAdd, "/obj-perms")
		node.Sim.API.SetHook(nil)
		_, err = node.Call("STATUS", nil).Run()
		testbed.Must(t, err)
		node.MustAdd(t, pod)
		assertAttached(t, pod)
	})
}
