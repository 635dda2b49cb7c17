package selftest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/opencontrail/cni/internal/podprobe/protocol"
	"github.com/opencontrail/cni/kubectl/internal/cluster"
	"github.com/opencontrail/cni/kubectl/internal/tracer"
)

// probeTimeout is well above what any probe takes, so it ends only an exec that hangs.
const probeTimeout = time.Minute

// origin is a container in which a probe runs.
type origin struct {
	name                      string // in messages
	namespace, pod, container string
}

// probe is a command of opencontrail-monitor probe.
type probe struct {
	from    origin
	args    []string
	toTrace *way // if it fails
}

func inPod(pod *corev1.Pod) origin {
	return origin{fmt.Sprintf("the %s on %s", pod.Labels[roleLabel], pod.Spec.NodeName), pod.Namespace, pod.Name, container}
}

// portOf is where a pod serves, at its first address.
func portOf(pod *corev1.Pod) netip.AddrPort {
	return netip.AddrPortFrom(cluster.AddressesOfPod(pod)[0], protocol.Port)
}

// connect is one connection from a pod, which that server must answer.
func connect(from *corev1.Pod, to netip.AddrPort, server *corev1.Pod) probe {
	destination := tracer.Destination{Address: to.Addr(), Port: to.Port()}
	return probe{inPod(from), []string{"connect", to.String(), server.Name}, &way{from, destination}}
}

// fullSize is the largest datagram that a pod may send in one packet, which that server must confirm.
func fullSize(from *corev1.Pod, to netip.AddrPort, server *corev1.Pod) probe {
	destination := tracer.Destination{Address: to.Addr(), Port: to.Port(), UDP: true}
	return probe{inPod(from), []string{"datagram", to.String(), server.Name}, &way{from, destination}}
}

// connectFromNode is connect from the host's network. A trace starts in a pod, so this one follows the way back.
func connectFromNode(from node, to netip.AddrPort, server *corev1.Pod) probe {
	return probe{from.host, []string{"connect", to.String(), server.Name}, &way{server, tracer.Destination{Address: from.address}}}
}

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
	found := failed("from %s: %s", attempt.from.name, result.Detail).tracing(attempt.toTrace)
	found.blocked = result.Outcome == protocol.Blocked
	if result.NameServer.IsValid() && attempt.toTrace != nil {
		server := tracer.Destination{Address: result.NameServer.Addr(), Port: result.NameServer.Port(), UDP: true}
		found.toTrace = &way{attempt.toTrace.from, server}
	}
	return found
}

// all repeats each probe until it passes. It returns the first that never does, or else the last.
func (p prober) all(ctx context.Context, probes ...probe) (found finding) {
	for _, attempt := range probes {
		found = p.until(ctx, func() finding { return p.once(ctx, attempt) })
		if !found.isOK() {
			break
		}
	}
	return found
}

// until repeats an attempt until it is ok or the wait is over.
func (p prober) until(ctx context.Context, attempt func() finding) (found finding) {
	attempts := 0
	repeat(ctx, p.wait, func() bool {
		attempts++
		if attempts == 2 {
			p.note("trying for up to %v: %s", p.wait, found.detail)
		}
		found = attempt()
		return found.isOK()
	})
	return found
}
