package integration

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

func TestDelFindsAKeyTooLongForTheAliasWithoutTheStateFolder(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		node.Configure(t, node.Config.Set("name", strings.Repeat("n", 170)))
		s := attach(t, node, "web")
		testbed.Must(t, os.RemoveAll(testbed.StateDir))
		testbed.Must(t, node.Del(s))
		node.AssertClean(t)
	})
}

// The next sandbox's ADD takes the links one by one, and may be killed after the first.
func TestDelFindsASecondInterfaceWithoutTheFirstOrTheStateFolder(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		s := podKindsAndTwoInterfaces()["two interfaces"](t, node)
		node.MustAdd(t, s)
		first, err := s.Netlink.LinkByName("eth0")
		testbed.Must(t, err)
		testbed.Must(t, s.Netlink.LinkDel(first))
		testbed.Must(t, os.RemoveAll(testbed.StateDir))
		testbed.Must(t, node.Del(s))
		node.AssertClean(t)
	})
}

func TestGCLogsEachRemovalAndNamesTwentyFailures(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		attachMany(t, node, "web", 23)
		node.Sim.Agent.SetHook(always(contrailsim.Fault{Status: http.StatusInternalServerError}))
		err := node.GC()
		if logged := strings.Count(node.Log(), "msg=removing"); logged != 23 {
			t.Errorf("the log has the step removing %d times", logged)
		}
		testbed.AssertCNIError(t, err, testbed.CodeTryLater, "; and 3 more")
	})
}

func TestDelSucceedsAfterAnAddThatCouldNotMakeItsStateFolder(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		file := filepath.Join(t.TempDir(), "file")
		testbed.Must(t, os.WriteFile(file, nil, 0o644))
		node.Configure(t, node.Config.With("state-dir", file+"/cni"))
		s := node.MustPod(t, "web")
		testbed.AssertCNIError(t, run(node.Call("ADD", s)), testbed.CodeIOFailure)
		testbed.Must(t, s.Destroy())
		testbed.Must(t, node.Del(s))
	})
}
