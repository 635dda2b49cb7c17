package trace_test

import (
	"testing"

	"github.com/opencontrail/cni/internal/trace"
)

func TestWhichEndNamesTheCause(t *testing.T) {
	for _, c := range []struct{ near, far, want trace.Cause }{
		{trace.Clear, trace.Clear, trace.Clear},
		{trace.Clear, trace.Denied, trace.Denied},
		{trace.Clear, trace.Unknown, trace.Unknown},
		{trace.Unknown, trace.Clear, trace.Unknown},
		{trace.Unknown, trace.Denied, trace.Denied},
		{trace.NoRoute, trace.InactivePort, trace.InactivePort},
		{trace.NoBackends, trace.NoControlNode, trace.NoControlNode},
		{trace.NoRoute, trace.NoAgent, trace.NoAgent},
		{trace.NoRoute, trace.Clear, trace.NoRoute},
		{trace.Denied, trace.InactivePort, trace.Denied},
	} {
		joined := trace.Join(trace.Report{Cause: c.near, Summary: string(c.near)}, trace.Report{Cause: c.far, Summary: string(c.far)})
		if joined.Cause != c.want || joined.Summary != string(c.want) {
			t.Errorf("%s, then %s, gives %+v; want %s", c.near, c.far, joined, c.want)
		}
	}
}
