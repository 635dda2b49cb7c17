package main

import (
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/opencontrail/cni/test/bench/firstpacket"
)

type samples []float64

func (s *samples) take(value float64, err error) error {
	*s = append(*s, value)
	return err
}

func (s samples) quantile(q float64) float64 {
	return slices.Sorted(slices.Values(s))[int(math.Ceil(q*float64(len(s))))-1]
}

func (s samples) median() float64 { return s.quantile(0.5) }

type byPlugin [peerPlugin + 1]samples

type results struct {
	first                                   *firstpacket.Bench
	add, del, burst, late, pollRate, memory byPlugin
	fullAdd, fullDel                        byPlugin
	gc                                      [2]samples  // on a quarter of the crowd, and on all of it
	flows                                   [2]flowCost // of a tenth of the table, and of all of it
	gcMemory                                samples
	monitor                                 monitorCost
}

// print writes a Markdown table.
func (r *results) print(w io.Writer, names []string) {
	header := slices.Clone(names)
	for _, name := range names[ptp:] {
		header = append(header, "ours ÷ "+name)
	}
	fmt.Fprintf(w, "\n%s\n", machine())
	if r.first != nil {
		r.first.Report(w)
	}
	fmt.Fprintf(w, "\n| | %s |\n|---|%s\n", strings.Join(header, " | "), strings.Repeat("--:|", len(header)))
	row := func(title, format string, values byPlugin, q float64) {
		cells := make([]string, len(header))
		for which := range names {
			if len(values[which]) == 0 {
				continue
			}
			cells[which] = fmt.Sprintf(format, values[which].quantile(q))
			if which != ours {
				cells[len(names)+which-1] = ratio(values[ours].quantile(q) / values[which].quantile(q))
			}
		}
		fmt.Fprintf(w, "| %s | %s |\n", title, strings.Join(cells, " | "))
	}
	row("ADD, median", "%.1f ms", r.add, 0.5)
	row("ADD, p99", "%.1f ms", r.add, 0.99)
	row("DEL, median", "%.1f ms", r.del, 0.5)
	row("DEL, p99", "%.1f ms", r.del, 0.99)
	row(fmt.Sprintf("%d ADDs at once, median", burstSize), "%.0f ms", r.burst, 0.5)
	row("ADD's return after late config, median", "%.1f ms", r.late, 0.5)
	row("Requests a second while waiting, median", "%.0f", r.pollRate, 0.5)
	row("Peak memory of ADD or DEL", "%.1f MB", r.memory, 1)
	row(fmt.Sprintf("ADD beside %d pods, median", *crowd), "%.1f ms", r.fullAdd, 0.5)
	row(fmt.Sprintf("DEL beside %d pods, median", *crowd), "%.1f ms", r.fullDel, 0.5)

	growth := func(full, empty byPlugin, which int) float64 { return full[which].median() / empty[which].median() }
	fmt.Fprintf(w, "\nFull node ÷ empty node: ADD %.2f and DEL %.2f. For ptp, which shows the kernel's growth: %.2f and %.2f.\n",
		growth(r.fullAdd, r.add, ours), growth(r.fullDel, r.del, ours), growth(r.fullAdd, r.add, ptp), growth(r.fullDel, r.del, ptp))
	fmt.Fprintf(w, "GC examines %d pods in %.0f ms, and four times as many in %.1f times that, with a peak of %.1f MB.\n",
		*crowd/4, r.gc[0].median(), r.gc[1].median()/r.gc[0].median(), r.gcMemory.quantile(1))
	r.printFlows(w)
	m := r.monitor
	fmt.Fprintf(w, "The monitor, beside %d pods and with per-pod metrics, takes %.2f%% of a core and peaks at %.1f MB. A pass sends the agent %d requests, at most %d in a second.\n",
		m.pods, m.coreShare, m.peak, m.requests, m.atMost)
}

func ratio(value float64) string {
	if value < 0.01 {
		return fmt.Sprintf("%.3f", value)
	}
	return fmt.Sprintf("%.2f", value)
}

func machine() string {
	info, _ := os.ReadFile("/proc/cpuinfo")
	_, model, _ := strings.Cut(string(info), "model name\t: ")
	model, _, _ = strings.Cut(model, "\n")
	kernel, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	release, _, _ := strings.Cut(strings.TrimSpace(string(kernel)), "-")
	return fmt.Sprintf("%d cores (%s %s), Linux %s, %s. The agent is simulated.", runtime.NumCPU(), model, runtime.GOARCH, release, runtime.Version())
}
