package selftest

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/opencontrail/cni/internal/podprobe/protocol"
	"github.com/opencontrail/cni/internal/trace"
)

var namedPaths = policyPaths{
	allowed:   probe{args: []string{"allowed"}},
	denied:    probe{args: []string{"denied"}},
	unguarded: probe{args: []string{"unguarded"}},
}

// outcomes has those paths that do not pass.
type outcomes map[string]protocol.Outcome

func TestPolicyPassesOnlyIfItWasSeenAtWork(t *testing.T) {
	const blocked = protocol.Blocked
	working := outcomes{"denied": blocked}
	outage := outcomes{"denied": blocked, "allowed": blocked, "unguarded": blocked}
	for name, c := range map[string]struct {
		before outcomes
		after  []outcomes // one for each probe since the policy was made; the last stays
		status trace.Status
		says   string
	}{
		"at once":                  {nil, []outcomes{working}, trace.OK, "stops another"},
		"late, and deny first":     {nil, []outcomes{{}, {}, outage, outage, working}, trace.OK, "stops another"},
		"no effect":                {nil, []outcomes{{}}, trace.Failed, "still gets in"},
		"denies all":               {nil, []outcomes{{"denied": blocked, "allowed": blocked}}, trace.Failed, "also stops the pod that it allows"},
		"second client is cut off": {nil, []outcomes{{"denied": blocked, "unguarded": blocked}}, trace.Failed, "does not select"},
		"one lost connection":      {nil, []outcomes{outage, {}}, trace.Failed, "still gets in"},
		"only the answer is lost":  {nil, []outcomes{{"denied": protocol.Failed}}, trace.Failed, "denied"},
		"denied probe cannot run":  {nil, []outcomes{{"denied": noExec}}, trace.Unseen, "the kubelet is away"},
		"control cannot run":       {nil, []outcomes{{"denied": blocked, "allowed": noExec}}, trace.Unseen, "the kubelet is away"},
		"never worked":             {working, []outcomes{working}, trace.Unseen, "even with no policy"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				coming := []outcomes{c.before}
				p := network(func(attempt probe) protocol.Outcome {
					outcome, special := coming[0][attempt.args[0]]
					if len(coming) > 1 {
						coming = coming[1:]
					}
					if !special {
						return protocol.Passed
					}
					return outcome
				})
				assertFinding(t, namedPaths.check(t.Context(), p, func() error {
					coming = c.after
					return nil
				}), c.status, c.says)
			})
		})
	}
}

func TestPolicyThatIsRefusedIsNotChecked(t *testing.T) {
	p := network(func(probe) protocol.Outcome { return protocol.Passed })
	assertFinding(t, namedPaths.check(t.Context(), p, func() error { return errors.New("exceeded quota") }), trace.Unseen, "exceeded quota")
}

func TestWaitForAPolicyBlamesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var noted string
		p := network(func(probe) protocol.Outcome { return protocol.Passed })
		p.note = func(format string, args ...any) { noted += fmt.Sprintf(format, args...) }
		namedPaths.check(t.Context(), p, func() error { return nil })
		if want := "waiting up to 1m for the NetworkPolicy to take effect"; noted != want {
			t.Errorf("got %q, want %q", noted, want)
		}
	})
}
