package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"os"

	"github.com/opencontrail/cni/internal/flows"
	"github.com/opencontrail/cni/kubectl/internal/standin"
	"github.com/opencontrail/cni/test/testbed"
)

const fewFlows, manyFlows = 1_000, 500_000

func benchFlows(binary string) error {
	var few, many []float64
	for range rounds {
		small, fewErr := peakOfFlows(binary, fewFlows)
		large, manyErr := peakOfFlows(binary, manyFlows)
		if err := cmp.Or(fewErr, manyErr); err != nil {
			return fmt.Errorf("flows: %w", err)
		}
		few = append(few, small)
		many = append(many, large)
	}
	fmt.Printf("\nkubectl opencontrail flows peaks at %s MB for %d flows, which is %s times its peak for %d.\n",
		spread("%.1f", many), manyFlows, spread("%.2f", ratios(many, few)), fewFlows)
	return nil
}

// peakOfFlows returns the command's peak memory in MB. The node keeps its stream open, so that the process is
// still there to be measured.
func peakOfFlows(binary string, count int) (float64, error) {
	c, err := startCluster(binary, 1, func(ctx context.Context, p standin.Process) int {
		buffered := bufio.NewWriter(p.Stdout)
		printer := flows.Printer{Out: buffered, JSON: true}
		for i := range count {
			end := flows.End{Address: netip.AddrFrom4([4]byte{10, byte(i >> 16), byte(i >> 8), byte(i)}), Port: 80}
			_ = printer.Print(flows.Flow{Protocol: "tcp", Source: end, Destination: end, Verdict: flows.Pass}) // the rows are counted
		}
		fmt.Fprintln(buffered)
		_ = buffered.Flush()
		<-ctx.Done()
		return 0
	})
	if err != nil {
		return 0, err
	}
	defer c.Close()
	cmd := c.command("flows", "--follow", "--json", "--limit", "0")
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return 0, err
	}
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	lines := bufio.NewScanner(stdout)
	for row := range count {
		if !lines.Scan() {
			return 0, fmt.Errorf("it ended after %d of %d: %w", row, count, cmd.Wait())
		}
	}
	peak, err := testbed.PeakMemory(cmd.Process.Pid)
	return peak, cmp.Or(err, cmd.Process.Signal(os.Interrupt), cmd.Wait())
}
