package firstpacket

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

// Report writes Markdown tables: the times, how soon after ADD's return the replies came, and with Count the requests.
func (b *Bench) Report(w io.Writer) {
	b.table(w, "First packet in ms, median (worst); ours ÷ it", func(s, ours series) string {
		median, worst := spread(b.runs[s])
		cell := fmt.Sprintf("%.1f (%.0f)", median, worst)
		ourMedian, _ := spread(b.runs[ours])
		if s != ours {
			cell += fmt.Sprintf("; %.2f", ourMedian/median)
		}
		return cell
	})
	b.table(w, fmt.Sprintf("Answered within %v of ADD's return; first pings lost", goal), func(s, _ series) string {
		prompt, lost := 0, 0
		for _, r := range b.runs[s] {
			if r.answered-r.returned <= goal {
				prompt++
			}
			if r.lost {
				lost++
			}
		}
		return fmt.Sprintf("%d of %d; %d", prompt, len(b.runs[s]), lost)
	})
	if b.Count == nil {
		return
	}
	b.table(w, "Requests for each ADD, mean: port API + introspect", func(s, _ series) string {
		adds := float64(len(b.runs[s]))
		return fmt.Sprintf("%.1f + %.1f", float64(b.requests[s].PortAPI)/adds, float64(b.requests[s].Introspect)/adds)
	})
}

func (b *Bench) table(w io.Writer, title string, cell func(s, ours series) string) {
	header := []string{title}
	for _, p := range b.Plugins {
		header = append(header, p.Name)
	}
	fmt.Fprintf(w, "\n| %s |\n|---|%s\n", strings.Join(header, " | "), strings.Repeat("--:|", len(b.Plugins)))
	for _, c := range Cases {
		ours := series{c.Name, b.Plugins[0].Name}
		if len(b.runs[ours]) == 0 {
			continue
		}
		cells := make([]string, len(b.Plugins))
		for i, p := range b.Plugins {
			if s := (series{c.Name, p.Name}); len(b.runs[s]) > 0 {
				cells[i] = cell(s, ours)
			}
		}
		fmt.Fprintf(w, "| %s | %s |\n", c.Name, strings.Join(cells, " | "))
	}
}

// spread is in milliseconds.
func spread(runs []run) (median, worst float64) {
	var times []float64
	for _, r := range runs {
		times = append(times, float64(r.answered)/float64(time.Millisecond))
	}
	slices.Sort(times)
	return (times[(len(times)-1)/2] + times[len(times)/2]) / 2, times[len(times)-1]
}
