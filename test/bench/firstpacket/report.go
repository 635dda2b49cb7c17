package firstpacket

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

// Report writes two Markdown tables: the times, and how soon after ADD's return the replies came.
func (b *Bench) Report(w io.Writer) {
	b.table(w, "First packet in ms, median (worst); ours ÷ it", func(runs, ours []run) string {
		median, worst := spread(runs)
		cell := fmt.Sprintf("%.1f (%.0f)", median, worst)
		ourMedian, _ := spread(ours)
		if &runs[0] != &ours[0] {
			cell += fmt.Sprintf("; %.2f", ourMedian/median)
		}
		return cell
	})
	b.table(w, fmt.Sprintf("Answered within %v of ADD's return; first pings lost", goal), func(runs, _ []run) string {
		prompt, lost := 0, 0
		for _, r := range runs {
			if r.answered-r.returned <= goal {
				prompt++
			}
			if r.lost {
				lost++
			}
		}
		return fmt.Sprintf("%d of %d; %d", prompt, len(runs), lost)
	})
}

func (b *Bench) table(w io.Writer, title string, cell func(runs, ours []run) string) {
	header := []string{title}
	for _, p := range b.Plugins {
		header = append(header, p.Name)
	}
	fmt.Fprintf(w, "\n| %s |\n|---|%s\n", strings.Join(header, " | "), strings.Repeat("--:|", len(b.Plugins)))
	for _, c := range Cases {
		ours := b.runs[series{c.Name, b.Plugins[0].Name}]
		if len(ours) == 0 {
			continue
		}
		cells := make([]string, len(b.Plugins))
		for i, p := range b.Plugins {
			if runs := b.runs[series{c.Name, p.Name}]; len(runs) > 0 {
				cells[i] = cell(runs, ours)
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
