package selftest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/opencontrail/cni/internal/podprobe/protocol"
	"github.com/opencontrail/cni/kubectl/internal/cluster"
	"github.com/opencontrail/cni/kubectl/internal/tracer"
)

// probeTimeout is well above what any probe takes, so it ends only an exec that hangs.
const probeTimeout = time.Minute

// prober runs probes, and gives paths the time to come up.
type prober struct {
	run  func(context.Context, probe) (protocol.Result, error)
	wait time.Duration
	note func(format string, args ...any)
}

// execProbe goes through the kubelet, and so needs nothing of the network that is being tested.
func execProbe(c *cluster.Cluster) func(context.Context, probe) (protocol.Result, error) {
	return func(ctx context.Context, p probe) (protocol.Result, error) {
		ctx, cancel := cluster.Within(ctx, probeTimeout)
		defer cancel()
		var stdout, stderr bytes.Buffer
		argv := append([]string{program, "probe", "--json"}, p.args...)
		err := c.Exec(ctx, p.from.namespace, p.from.pod, p.from.container, argv, nil, &stdout, &stderr)
		var result protocol.Result
		if json.Unmarshal(stdout.Bytes(), &result) == nil && result.Outcome != "" {
			return result, nil
		}
		reason, _, _ := strings.Cut(stderr.String(), "\n")
		if err != nil {
			reason = cmp.Or(reason, err.Error())
		}
		return result, fmt.Errorf("the probe did not run: %s", cmp.Or(reason, "it gave no result"))
	}
}

// once runs a probe. One that could not run says nothing about the network.
func (p prober) once(ctx context.Context, attempt probe) finding {
	result, err := p.run(ctx, attempt)
	switch {
	case err != nil:
		return unseen("in %s: %v", attempt.from.name, err)
	case result.Outcome == protocol.Passed:
		return ok("%s", result.Detail)
	}
	found := failed("from %s: %s", attempt.from.name, result.Detail).withTrace(attempt.toTrace)
	found.blocked = result.Outcome == protocol.Blocked
	if result.NameServer.IsValid() && attempt.toTrace != nil {
		server := tracer.Destination{Address: result.NameServer.Addr(), Port: result.NameServer.Port(), UDP: true}
		found.toTrace = &tracePath{attempt.toTrace.from, server}
	}
	return found
}

// all repeats each probe until it passes. It returns the first that never does, or else the last.
func (p prober) all(ctx context.Context, probes ...probe) (found finding) {
	for _, attempt := range probes {
		found = p.until(ctx, "a probe from "+attempt.from.name+" to get through", func() finding { return p.once(ctx, attempt) })
		if !found.isOK() {
			break
		}
	}
	return found
}

// until repeats an attempt until it is ok or the wait is over.
func (p prober) until(ctx context.Context, awaited string, attempt func() finding) (found finding) {
	attempts := 0
	repeat(ctx, p.wait, func() bool {
		attempts++
		if attempts == 2 {
			p.note("waiting up to %s for %s", strings.Replace(p.wait.String(), "m0s", "m", 1), awaited)
		}
		found = attempt()
		return found.isOK()
	})
	return found
}
