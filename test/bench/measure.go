package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/opencontrail/cni/test/bench/firstpacket"
	"github.com/opencontrail/cni/test/testbed"
)

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, "bench: "+format+"\n", args...) }

func (b *bench) singles(r *results) error {
	progress("%d single ADDs and DELs each", *rounds)
	return b.addAndDelete(len(b.plugins), &r.add, &r.del)
}

func (b *bench) addAndDelete(plugins int, add, del *byPlugin) error {
	var done []*pod
	err := b.inTurn(*rounds, plugins, func(which int) error {
		pods, err := b.readyPods(which, 1)
		if err != nil {
			return err
		}
		p := pods[0]
		done = append(done, p)
		if err := add[which].take(timed(p.add)); err != nil {
			return err
		}
		if len(add[which]) == 1 {
			if err := verify(which, p); err != nil {
				return err
			}
		}
		// The kernel's wait in a DEL ends on a timer tick. Without this pause,
		// its length would follow from how long the ADD before it took.
		time.Sleep(time.Duration(len(done)*7919%10000) * time.Microsecond)
		return del[which].take(timed(p.del))
	})
	return errors.Join(err, b.discard(done...))
}

func (b *bench) burst(r *results) error {
	progress("%d bursts of %d ADDs each", *bursts, burstSize)
	return b.inTurn(*bursts, len(b.plugins), func(which int) error {
		pods, err := b.readyPods(which, burstSize)
		if err != nil {
			return err
		}
		start := time.Now()
		err = firstpacket.AtOnce(pods, (*pod).attach)
		if err := r.burst[which].take(milliseconds(time.Since(start)), err); err != nil {
			return err
		}
		return errors.Join(verify(which, pods[burstSize-1]), firstpacket.AtOnce(pods, (*pod).detach), b.discard(pods...))
	})
}

// lateConfig publishes each pod's config up to a second after its ADD starts.
func (b *bench) lateConfig(r *results) error {
	progress("%d pods with late config", *late)
	for which, count := range map[int]int{ours: *late, peerPlugin: max(*late/10, 1)} {
		for i := 0; i < count && which < len(b.plugins); i++ {
			if err := b.oneLatePod(r, which, time.Second*time.Duration(2*i+1)/time.Duration(2*count)); err != nil {
				return fmt.Errorf("%s: %w", b.plugins[which].name, err)
			}
		}
	}
	return nil
}

func (b *bench) oneLatePod(r *results, which int, delay time.Duration) error {
	p, err := b.newPod(which)
	if err != nil {
		return err
	}
	b.node.Sim.Agent.ClearRequests()
	process, err := p.add.Start()
	if err != nil {
		return err
	}
	time.Sleep(delay)
	if delay > time.Second/2 {
		r.pollRate[which] = append(r.pollRate[which], float64(len(b.node.Sim.Agent.Requests()))/delay.Seconds())
	}
	published := time.Now()
	if err := b.node.Sim.PublishPod(p.Pod.UID); err != nil {
		return err
	}
	_, err = process.Wait()
	return errors.Join(r.late[which].take(milliseconds(time.Since(published)), err), p.detach(), b.discard(p))
}

func (b *bench) memory(r *results) error {
	return b.inTurn(5, len(b.plugins), func(which int) error {
		pods, err := b.readyPods(which, 1)
		if err != nil {
			return err
		}
		add, addErr := peakMemory(pods[0].add)
		del, delErr := peakMemory(pods[0].del)
		return errors.Join(r.memory[which].take(max(add, del), addErr), delErr, b.discard(pods...))
	})
}

// fullNode fills the node with our pods. ptp runs beside them to show what the
// kernel's own growth costs.
func (b *bench) fullNode(r *results) error {
	var pods []*pod
	for i, size := range []int{*crowd / 4, *crowd} {
		progress("filling the node to %d pods", size)
		more, err := b.readyPods(ours, size-len(pods))
		if err != nil {
			return err
		}
		for batch := range slices.Chunk(more, burstSize) {
			if err := firstpacket.AtOnce(batch, (*pod).attach); err != nil {
				return err
			}
		}
		pods = append(pods, more...)
		if err := b.timeGC(r, i); err != nil {
			return err
		}
		if i == 0 {
			if err := b.measureMonitor(r, size); err != nil {
				return err
			}
		}
	}
	progress("%d single ADDs and DELs each, on the full node", *rounds)
	return errors.Join(b.addAndDelete(ptp+1, &r.fullAdd, &r.fullDel), verify(ours, pods[0]))
}

// timeGC times a GC with no list, which has to examine every attachment.
func (b *bench) timeGC(r *results, size int) error {
	call := b.node.Call("GC", nil)
	call.Config = testbed.FlatConfig.Version("1.1.0")
	for range 9 {
		if err := r.gc[size].take(timed(call)); err != nil {
			return err
		}
	}
	return r.gcMemory.take(peakMemory(call))
}
