package selftest

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
)

// reuseRounds allows for other pods that come and go. Contrail hands out the first free
// address, so on a quiet cluster the first round does it.
const reuseRounds = 3

// checkReuse has two pods connect to a third, and replaces that with a pod on the other node. Once a new pod
// gets the old one's address, the two must reach it at the first try.
func (r *run) checkReuse(ctx context.Context) finding {
	nodes := []node{r.far, r.near}
	var old *corev1.Pod
	for round := range 1 + reuseRounds {
		started, err := r.start(ctx, r.objects.pod(fmt.Sprint("reuse-", round), nodes[round%2]))
		if err != nil {
			return notStarted(err)
		}
		pod := started[0]
		fromNeighbours := []probe{connect(r.client, portOf(pod), pod), connect(r.server, portOf(pod), pod)}
		if old != nil && portOf(old) == portOf(pod) {
			return r.prober.atFirstTry(ctx, portOf(pod).Addr().String(), fromNeighbours)
		}
		if found := r.prober.all(ctx, fromNeighbours...); !found.isOK() {
			return found.leavesUnchecked("a pod with a fresh address is not reached")
		}
		if err := r.objects.removePod(ctx, pod.Name); err != nil {
			return failed("%v", err)
		}
		old = pod
	}
	return unseen("not checked, since none of %d new pods got the address of the one before it; try again while fewer pods come and go", reuseRounds)
}

// atFirstTry runs each probe only once. What goes wrong with a reused address heals within seconds, so a
// second try would hide it.
func (p prober) atFirstTry(ctx context.Context, address string, probes []probe) finding {
	for _, attempt := range probes {
		if found := p.once(ctx, attempt); !found.isOK() {
			return found.withMeaning("the first connection to the next pod with " + address + " is lost")
		}
	}
	return ok("two pods that knew %s reach its next owner at the first try", address)
}
