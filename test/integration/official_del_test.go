package integration

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// widest gives a pod several interfaces where the release allows it.
func (s officialSite) widest() []string {
	if s.Sim.Release == contrailsim.R41 {
		return nil
	}
	return []string{"pods", "blue"}
}

func TestDelOfAnOldPodLeavesNothing(t *testing.T) {
	onOfficialSites(t, laterReleases, func(t *testing.T, s officialSite) {
		s.replace(t)
		for _, tc := range []struct {
			name    string
			prepare func(*oldPod, *testbed.Call) error
		}{
			{"plain", func(*oldPod, *testbed.Call) error { return nil }},
			{"no-uid", func(p *oldPod, del *testbed.Call) error { p.OmitUID = true; del.Args = p.Args(); return nil }},
			{"no-args", func(_ *oldPod, del *testbed.Call) error { del.Args = ""; return nil }},
			{"no-netns", func(p *oldPod, del *testbed.Call) error { del.Netns = ""; return p.Destroy() }},
			{"config-gone", func(p *oldPod, _ *testbed.Call) error { s.Sim.RemovePod(p.Pod.UID); return nil }},
			{"agent-restarted", func(*oldPod, *testbed.Call) error { return s.Sim.Agent.Restart() }},
			{"rebooted", func(_ *oldPod, del *testbed.Call) error { del.Netns = ""; return s.Reboot() }},
			{"slow-agent", func(*oldPod, *testbed.Call) error { s.Sim.Agent.SetTiming(lingering); return nil }},
		} {
			t.Run(tc.name, func(t *testing.T) {
				pod := s.attach(t, tc.name, s.widest()...)
				del := s.call("DEL", pod.Sandbox)
				testbed.Must(t, tc.prepare(pod, del))
				for range 2 {
					mustRun(t, del)
					s.assertClean(t)
				}
			})
		}
	})
}

func TestDelOfAnOldPodStaysPendingWhileTheAgentIsAway(t *testing.T) {
	hang := always(contrailsim.Fault{Hang: true})
	onOfficialSites(t, laterReleases, func(t *testing.T, s officialSite) {
		s.replace(t)
		agent := s.Sim.Agent
		for _, tc := range []struct {
			name     string
			leave    func()
			finisher string
		}{
			{"down", agent.Stop, "DEL"},
			// This agent still has the port when it is back.
			{"hung", func() { agent.SetHook(hang) }, "GC"},
		} {
			t.Run(tc.name, func(t *testing.T) {
				pod := s.attach(t, tc.name, s.widest()...)
				tc.leave()
				mustRun(t, s.call("DEL", pod.Sandbox))
				left, err := s.Leftovers()
				testbed.Must(t, err)
				for _, item := range left {
					if !strings.HasPrefix(item, "agent port") && !strings.Contains(item, "/owed/") {
						t.Errorf("DEL left %s, which needs no agent to remove", item)
					}
				}

				s.Sim.RemovePod(pod.Pod.UID)
				agent.SetHook(nil)
				if !agent.Running() {
					testbed.Must(t, agent.Start())
				}
				s.AgeLastPass(t)
				mustRun(t, s.call(tc.finisher, s.MustPod(t, "unrelated-"+tc.name)))
				s.assertClean(t)
			})
		}
	})
}

func TestDelTouchesNoOtherPod(t *testing.T) {
	onOfficialSites(t, laterReleases, func(t *testing.T, s officialSite) {
		s.replace(t)
		bystander := s.attach(t, "bystander")
		writeFile(t, filepath.Join(officialVMDir, "notes"), []byte("not a port"))
		writeFile(t, filepath.Join(officialCacheDir, bystander.entry), []byte("[]"))
		files, ports := filesUnder(t, testbed.PortsDir), s.Sim.Agent.Ports()

		scanning := s.call("DEL", s.attach(t, "web").Sandbox)
		scanning.Args = ""
		mustRun(t, scanning)
		mustRun(t, s.call("DEL", s.attach(t, "db").Sandbox))
		mustRun(t, s.call("DEL", s.MustSandbox(t, bystander.Pod))) // an earlier sandbox of the same pod

		testbed.AssertSame(t, "port files", files, filesUnder(t, testbed.PortsDir))
		testbed.AssertSame(t, "the agent's ports", ports, s.Sim.Agent.Ports())
		bystander.AssertReaches(t, bystander.Gateways()...)
	})
}

func TestDelUnderAMetaPluginRemovesOneInterfaceOfAnOldPod(t *testing.T) {
	onOfficialSites(t, multiNetworkReleases, func(t *testing.T, s officialSite) {
		pod := s.attachUnderMultus(t, "web", "pods", "blue", "dual")
		s.replace(t)
		gateways, files := pod.Gateways(), filesUnder(t, testbed.PortsDir)

		mustRun(t, s.delegated("DEL", pod.Sandbox, "blue", "net1"))
		delete(files, pod.files[1])
		testbed.AssertSame(t, "port files", files, filesUnder(t, testbed.PortsDir))
		testbed.AssertSame(t, "ports in the agent", 2, len(s.Sim.Agent.Ports()))
		pod.AssertReaches(t, gateways[0], gateways[2])
		pod.AssertCannotReach(t, gateways[1])

		mustRun(t, s.delegated("DEL", pod.Sandbox, "dual", "net2"))
		mustRun(t, s.delegated("DEL", pod.Sandbox, "contrail-k8s-cni", "eth0"))
		s.assertClean(t)
	})
}

// The official plugin fills a config's gaps from the file on disk, so a site's
// NetworkAttachmentDefinitions need not name the cluster that its pods are filed under.
func TestDelFindsAnOldPodFiledUnderAnotherClusterName(t *testing.T) {
	onOfficialSites(t, laterReleases[2:], func(t *testing.T, s officialSite) {
		pod := s.attachUnderMultus(t, "web", "pods", "blue")
		s.replace(t)
		second := s.delegated("DEL", pod.Sandbox, "blue", "net1")
		second.Config = second.Config.With("cluster-name", "another")
		mustRun(t, second)
		mustRun(t, s.delegated("DEL", pod.Sandbox, "contrail-k8s-cni", "eth0"))
		s.assertClean(t)
	})
}

// The official plugin writes in place and does not sync, so a crash can leave an empty file.
func TestDelSucceedsOnAnEmptyOfficialFile(t *testing.T) {
	onOfficialSites(t, laterReleases, func(t *testing.T, s officialSite) {
		pod := s.attach(t, "web")
		s.replace(t)
		testbed.Must(t, os.Truncate(pod.files[0], 0))
		testbed.Must(t, s.Reboot())

		mustRun(t, s.call("DEL", pod.Sandbox))
		s.assertClean(t)
	})
}
