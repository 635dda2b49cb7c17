package integration

import (
	"os"
	"testing"
	"time"

	"github.com/vishvananda/netlink"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// lingering is an agent on which a POST soon after a DELETE wedges the port.
var lingering = contrailsim.Timing{Delete: 30 * time.Millisecond, Linger: 300 * time.Millisecond}

func assertOldPortGone(t *testing.T, old *oldPod, index int) {
	t.Helper()
	if _, err := os.Stat(old.files[index]); err == nil {
		t.Errorf("%s is still there for the agent to replay", old.files[index])
	}
	if _, err := netlink.LinkByName(old.links[index]); err == nil {
		t.Errorf("link %s is still there", old.links[index])
	}
}

func TestNewSandboxTakesAnOldPodsPortsOver(t *testing.T) {
	onOfficialSites(t, laterReleases, func(t *testing.T, s officialSite) {
		s.replace(t)
		for _, tc := range []struct {
			name    string
			prepare func(old *oldPod) error
		}{
			{"old-one-alive", func(*oldPod) error { return nil }},
			{"old-one-gone", func(old *oldPod) error { return old.Destroy() }},
			{"rebooted", func(*oldPod) error { return s.Reboot() }},
			{"delete-pending", func(old *oldPod) error {
				s.Sim.Agent.SetHook(always(contrailsim.Fault{Drop: true}))
				defer s.Sim.Agent.SetHook(nil)
				_, err := s.call("DEL", old.Sandbox).Run()
				return err
			}},
			{"lingering", func(*oldPod) error { s.Sim.Agent.SetTiming(lingering); return nil }},
		} {
			t.Run(tc.name, func(t *testing.T) {
				old := s.attach(t, tc.name, s.widest()...)
				testbed.Must(t, tc.prepare(old))
				fresh := s.MustSandbox(t, old.Pod)
				added, err := s.call("ADD", fresh).Run()
				testbed.Must(t, err)
				for i := range old.files {
					assertOldPortGone(t, old, i)
				}
				fresh.AssertReaches(t, fresh.Gateways()...)

				late := s.call("DEL", old.Sandbox)
				mustRun(t, late)
				late.Args = ""
				mustRun(t, late)
				mustRun(t, s.call("CHECK", fresh).After(added))
				s.RestartAgent(t)
				fresh.AssertReaches(t, fresh.Gateways()...)

				mustRun(t, s.call("DEL", fresh))
				s.assertClean(t)
			})
		}
	})
}

func TestOldSandboxsDelMayRaceTheNewOnesAdd(t *testing.T) {
	onOfficialSites(t, laterReleases, func(t *testing.T, s officialSite) {
		s.replace(t)
		for _, name := range []string{"a", "b", "c"} {
			old := s.attach(t, name, s.widest()...)
			fresh := s.MustSandbox(t, old.Pod)
			add, err := s.call("ADD", fresh).Start()
			testbed.Must(t, err)
			mustRun(t, s.call("DEL", old.Sandbox))
			added, err := add.Wait()
			testbed.Must(t, err)

			mustRun(t, s.call("CHECK", fresh).After(added))
			fresh.AssertReaches(t, fresh.Gateways()...)
			mustRun(t, s.call("DEL", fresh))
			s.assertClean(t)
		}
	})
}

func TestNewSandboxUnderAMetaPluginTakesOnePortAtATime(t *testing.T) {
	onOfficialSites(t, multiNetworkReleases, func(t *testing.T, s officialSite) {
		old := s.attachUnderMultus(t, "web", "pods", "blue")
		s.replace(t)
		fresh, gateways := s.MustSandbox(t, old.Pod), old.Gateways()
		each := func(verb string, sandbox *testbed.Sandbox) {
			mustRun(t, s.delegated(verb, sandbox, "blue", "net1"))
			mustRun(t, s.delegated(verb, sandbox, "contrail-k8s-cni", "eth0"))
		}

		mustRun(t, s.delegated("ADD", fresh, "contrail-k8s-cni", "eth0"))
		assertOldPortGone(t, old, 0)
		old.AssertReaches(t, gateways[1])
		mustRun(t, s.delegated("ADD", fresh, "blue", "net1"))
		assertOldPortGone(t, old, 1)

		each("DEL", old.Sandbox)
		fresh.AssertReaches(t, gateways...)
		each("DEL", fresh)
		s.assertClean(t)
	})
}

// On 2008 both pods map to one folder under ports/vm.
func TestLateDelOfAnOldPodSparesItsNamesake(t *testing.T) {
	onOfficialSites(t, laterReleases, func(t *testing.T, s officialSite) {
		old := s.attach(t, "web-0")
		s.replace(t)
		namesake := s.MustPod(t, "web-0")
		added, err := s.call("ADD", namesake).Run()
		testbed.Must(t, err)

		mustRun(t, s.call("DEL", old.Sandbox))
		assertOldPortGone(t, old, 0)
		mustRun(t, s.call("CHECK", namesake).After(added))
		namesake.AssertReaches(t, namesake.Gateways()...)
		mustRun(t, s.call("DEL", namesake))
		s.assertClean(t)
	})
}

func TestGCLeavesAPodOfOursThatTheOfficialPluginHasAttachedSinceAReboot(t *testing.T) {
	onOfficialSites(t, laterReleases, func(t *testing.T, s officialSite) {
		s.replace(t)
		ours := s.MustPod(t, "web")
		mustRun(t, s.call("ADD", ours))
		testbed.Must(t, s.Reboot())
		theirs := &oldPod{Sandbox: s.MustSandbox(t, ours.Pod)}
		s.attachInterface(t, theirs, "eth0")
		s.AwaitPorts(t)

		stop := theirs.KeepPinging(t, theirs.Gateways()...)
		testbed.AssertSays(t, byHand(t, 0, "gc").Stdout, "removed attachment")
		testbed.AssertSays(t, byHand(t, 0, "gc").Stdout, "Nothing to remove")
		testbed.Must(t, s.check(theirs))
		stop()
		mustRun(t, s.call("DEL", theirs.Sandbox))
		s.assertClean(t)
	})
}
