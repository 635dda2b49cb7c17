package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"time"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// flowCost is what opencontrail flows takes to print a whole table.
type flowCost struct {
	flows         int
	seconds, peak float64
}

// flowTables lists a table with a tenth of the flows, and then the full one.
func (b *bench) flowTables(r *results) error {
	pods, err := b.readyPods(ours, 1)
	if err != nil {
		return err
	}
	if err := pods[0].attach(); err != nil {
		return err
	}
	have := 0
	for i, size := range []int{*tableSize / 10, *tableSize} {
		progress("listing %d flows", size)
		for ; have < size; have++ {
			b.node.Sim.Agent.AddFlows(pods[0].VMI(), numberedFlow(pods[0].IPs()[0], have))
		}
		if r.flows[i], err = b.listFlows(size); err != nil {
			return err
		}
	}
	return errors.Join(pods[0].detach(), b.discard(pods...))
}

// numberedFlow has one flow in a thousand dropped.
func numberedFlow(from netip.Addr, n int) contrailsim.Flow {
	to := netip.AddrFrom4([4]byte{10, byte(n >> 16), byte(n >> 8), byte(n)})
	flow := contrailsim.Flow{Protocol: 6, Packets: 1, Source: netip.AddrPortFrom(from, 40000), Destination: netip.AddrPortFrom(to, 443)}
	if n%1000 == 0 {
		flow.DeniedBy = "default-policy-management:k8s-denyall"
	}
	return flow
}

// listFlows times the first pass of --follow, which needs the most memory since it remembers each flow.
func (b *bench) listFlows(size int) (flowCost, error) {
	command := testbed.Command(b.node.Plugin(), "flows", "--follow", "--json", "--limit", "0")
	out, err := command.StdoutPipe()
	if err != nil {
		return flowCost{}, err
	}
	start := time.Now()
	if err := command.Start(); err != nil {
		return flowCost{}, err
	}
	defer func() { _ = command.Wait() }()
	defer func() { _ = command.Process.Kill() }()
	cost := flowCost{flows: countUntilEmptyLine(out), seconds: time.Since(start).Seconds()}
	if cost.flows != size {
		return cost, fmt.Errorf("opencontrail flows printed %d of %d flows", cost.flows, size)
	}
	cost.peak, err = testbed.PeakMemory(command.Process.Pid)
	return cost, err
}

func countUntilEmptyLine(r io.Reader) (count int) {
	for lines := bufio.NewScanner(r); lines.Scan() && lines.Text() != ""; {
		count++
	}
	return count
}

func (r *results) printFlows(w io.Writer) {
	tenth, full := r.flows[0], r.flows[1]
	fmt.Fprintf(w, "flows prints %d flows in %.1f s, with a peak of %.1f MB. That is %.1f times the time for a tenth as many, and %.2f times the memory.\n",
		full.flows, full.seconds, full.peak, full.seconds/tenth.seconds, full.peak/tenth.peak)
}
