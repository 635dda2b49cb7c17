package selftest

// These tests have the accidents that a cluster does not have on demand. The scenarios
// kubectl and selftest of make e2e run the command itself.

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/opencontrail/cni/internal/podprobe/protocol"
	"github.com/opencontrail/cni/internal/trace"
	"github.com/opencontrail/cni/test/confine"
)

func init() { confine.Tests() }

// noExec is a probe that could not be run.
const noExec protocol.Outcome = "no exec"

// network is a prober whose probes end as the function says.
func network(outcome func(probe) protocol.Outcome) prober {
	return prober{wait: time.Minute, note: func(string, ...any) {}, run: func(_ context.Context, p probe) (protocol.Result, error) {
		result := protocol.Result{Outcome: outcome(p), Detail: strings.Join(p.args, " ")}
		if result.Outcome == noExec {
			return protocol.Result{}, errors.New("the kubelet is away")
		}
		return result, nil
	}}
}

func assertFinding(t *testing.T, got finding, status trace.Status, says string) {
	t.Helper()
	if got.status != status || !strings.Contains(got.detail, says) {
		t.Errorf("got %s: %s\nwant %s, with %q", got.status, got.detail, status, says)
	}
}
