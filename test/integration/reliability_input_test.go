package integration

import (
	"errors"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/opencontrail/cni/test/testbed"
)

// withEmptyObjects gives the call a top-level key, in whose value LIST stands
// for about so many bytes of the JSON that costs most to decode.
func withEmptyObjects(call *testbed.Call, key, value string, size int) *testbed.Call {
	list := "[" + strings.Repeat("{},", size/3) + "{}]"
	member := `{"` + key + `":` + strings.Replace(value, "LIST", list, 1) + ","
	call.Config = testbed.Config(strings.Replace(call.Config.String(), "{", member, 1))
	return call
}

// runInLittleMemory fails the test if the call peaks at 100 MB. The kernel's
// figure starts from the size of this process, so it errs on the high side.
func runInLittleMemory(t *testing.T, call *testbed.Call) (stdout string, err error) {
	t.Helper()
	cmd := call.Command()
	out, err := cmd.Output()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	if peak := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss * 1024; peak >= 100e6 {
		t.Errorf("%s of %d bytes takes %d MB", call.Verb, len(call.Config), peak/1e6)
	}
	return string(out), err
}

func TestLargePrevResultIsRefusedInLittleMemory(t *testing.T) {
	const limit = 128 << 10
	namesLimit := regexp.MustCompile(`prevResult.*(128 KiB|131072 bytes)`)
	eachCase(t, map[string]string{
		"routes":     `{"cniVersion":"1.1.0","routes":LIST}`,
		"interfaces": `{"cniVersion":"1.1.0","interfaces":LIST}`,
		"ips":        `{"cniVersion":"1.1.0","ips":LIST}`,
	}, func(t *testing.T, node *testbed.Node, prevResult string) {
		s, live := node.MustPod(t, "web"), attach(t, node, "live")
		for _, size := range []int{1_000_000, limit} {
			for _, call := range []*testbed.Call{node.Call("ADD", s), node.Call("CHECK", live)} {
				if out, err := runInLittleMemory(t, withEmptyObjects(call, "prevResult", prevResult, size)); err == nil || !namesLimit.MatchString(out) {
					t.Fatalf("%s with %d bytes: want a refusal that names the limit, got the error %v and: %.300s", call.Verb, size, err, out)
				}
			}
		}
		assertOnly(t, node, live)

		if out, _ := runInLittleMemory(t, withEmptyObjects(node.Call("ADD", s), "prevResult", prevResult, limit-100)); namesLimit.MatchString(out) {
			t.Errorf("a prevResult within the limit is refused: %s", out)
		}
		for _, pod := range []*testbed.Sandbox{s, live} {
			_, err := runInLittleMemory(t, withEmptyObjects(node.Call("DEL", pod), "prevResult", prevResult, 1_000_000))
			testbed.Must(t, err)
		}
		node.AssertClean(t)
	})
}

func TestOtherLargeListsTakeLittleMemory(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		s := node.MustPod(t, "web")
		_, err := runInLittleMemory(t, withEmptyObjects(node.Call("ADD", s), "args", `{"cni":{"labels":LIST}}`, 1_000_000))
		testbed.Must(t, err)
		if _, err := runInLittleMemory(t, withEmptyObjects(node.Call("GC", nil), "cni.dev/valid-attachments", "LIST", 1_000_000)); err == nil {
			t.Error("GC accepts a list of empty entries")
		}
		assertOnly(t, node, s)
	})
}

// JSON cannot hold such a name, so no record or port file could.
func TestNameThatIsNotUTF8IsRefusedBeforeAnyChange(t *testing.T) {
	eachCase(t, podKinds, func(t *testing.T, node *testbed.Node, prepare podKind) {
		s := prepare(t, node)
		node.Configure(t, node.Config.With("timeout", "3s"))
		for _, bad := range []string{"\xff", "\xc3", "\xed\xb0\x80"} {
			byIfName, byNetns := node.Call("ADD", s), node.Call("ADD", s)
			byIfName.IfName, byNetns.Netns = "eth"+bad, s.Netns+bad
			testbed.Must(t, os.Symlink(s.Netns, byNetns.Netns))
			testbed.AssertCNIError(t, run(byIfName), testbed.CodeBadEnvironment, "CNI_IFNAME")
			testbed.AssertCNIError(t, run(byNetns), testbed.CodeBadEnvironment, "CNI_NETNS")
		}
		testbed.AssertSame(t, "requests to Contrail", 0, len(node.Sim.Agent.Requests())+len(node.Sim.API.Requests()))
		node.AssertClean(t)

		add, del := node.Call("ADD", s), node.Call("DEL", s)
		add.IfName, del.IfName = "réseau0", "réseau0"
		testbed.Must(t, errors.Join(run(add), run(del)))
		node.AssertClean(t)
	})
}
