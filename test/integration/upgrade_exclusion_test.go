package integration

import (
	"sync"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// The two take different kinds of lock, and a call of the old one may outlast the upgrade.
func TestBothVersionsWaitForEachOthersLocks(t *testing.T) {
	t.Parallel()
	released, current := releasedProgram(releasedCommits[0], "opencontrail"), builtPlugin
	for name, binaries := range map[string][2]string{"the release holds": {released, current}, "the release waits": {current, released}} {
		t.Run(name, func(t *testing.T) {
			upgradeKind{releases: []contrailsim.Release{contrailsim.R2008}}.onNodes(t, func(t *testing.T, node *testbed.Node) {
				posted, answer := make(chan struct{}), make(chan struct{})
				notify := sync.OnceFunc(func() { close(posted) })
				node.Sim.Agent.SetHook(func(r contrailsim.Request) contrailsim.Fault {
					if r.Is("POST", "/port") {
						notify()
						return contrailsim.Fault{Until: answer}
					}
					return contrailsim.Fault{}
				})
				web := node.MustPod(t, "web")
				first, second := node.Call("ADD", web), node.Call("ADD", node.MustSandbox(t, web.Pod))
				first.Binary, second.Binary, second.Config = binaries[0], binaries[1], second.Config.With("timeout", "1s")
				holder, err := first.Start()
				testbed.Must(t, err)
				select {
				case <-posted:
				case <-holder.Done():
				}
				_, err = second.Run()
				testbed.AssertCNIError(t, err, testbed.CodeTryLater, "another call holds the lock")
				close(answer)
				_, err = holder.Wait()
				testbed.Must(t, err)
				web.AssertRecovers(t, web.Gateways()...)
			})
		})
	}
}
