package integration

import (
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/test/testbed"
)

func TestSlowDiskIsNotBlamedOnContrail(t *testing.T) {
	const timeout = 2 * time.Second
	type disk struct {
		quickSyncs int
		thenEach   time.Duration
	}
	eachCase(t, crossed(podKinds, map[string]disk{
		"the first sync outlasts the call": {0, timeout},
		"the second":                       {1, timeout},
		"the third":                        {2, timeout},
		"all of them together":             {0, timeout * 2 / 5},
	}), func(t *testing.T, node *testbed.Node, c rowPair[podKind, disk]) {
		s, syncs := c.first(t, node), 0
		err := runIntercepted(t, with(node.Call("ADD", s), "timeout", timeout.String()), func() {
			if syncs++; syncs > c.second.quickSyncs {
				time.Sleep(c.second.thenEach)
			}
		}, unix.SYS_FSYNC, unix.SYS_FDATASYNC)
		testbed.AssertCNIError(t, err, testbed.CodeIOFailure, "disk")
		for _, blameless := range []string{"vRouter", node.Sim.Agent.Addr(), node.Sim.API.Addr()} {
			if strings.Contains(err.Error(), blameless) {
				t.Errorf("the error points at %s: %v", blameless, err)
			}
		}
		testbed.Must(t, node.Del(s))
		node.AssertClean(t)
	})
}
