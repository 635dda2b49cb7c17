package command

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/opencontrail/cni/internal/terminal"
)

// statusTable prints rows before it has them all, so it keeps its columns' widths itself.
type statusTable struct {
	out     io.Writer
	widths  []int
	printed int
}

var statusHeading = []string{"NODE", "VERSION", "AGENT", "CONTROL NODE", "PORTS", "PENDING DELETES", "STATE"}

func newStatusTable(out io.Writer, targets []target) *statusTable {
	table := &statusTable{out: out, widths: make([]int, len(statusHeading)-1)}
	table.fit(statusHeading)
	for _, t := range targets {
		table.widths[0] = max(table.widths[0], len(t.node.Name))
	}
	return table
}

// printNew prints the rows that were added since the last call.
func (t *statusTable) printNew(all []nodeRow) {
	rows := sortedRows(all[t.printed:])
	if t.printed == 0 && len(rows) > 0 {
		for _, row := range rows {
			t.fit(row.cells())
		}
		t.printLine(statusHeading)
	}
	for _, row := range rows {
		t.printLine(row.cells())
	}
	t.printed = len(all)
}

func (t *statusTable) printSum(rows []nodeRow) {
	var failed, unseen int
	for _, row := range rows {
		if row.failed() {
			failed++
		} else if len(row.Unseen) > 0 {
			unseen++
		}
	}
	fmt.Fprintf(t.out, "\nNodes: %d ok, %d failed", len(rows)-failed-unseen, failed)
	if unseen > 0 {
		fmt.Fprintf(t.out, ", %d not fully checked", unseen)
	}
	fmt.Fprintln(t.out, ".")
}

func (t *statusTable) fit(cells []string) {
	for i := range t.widths {
		t.widths[i] = max(t.widths[i], len(cells[i]))
	}
}

func (t *statusTable) printLine(cells []string) {
	var line strings.Builder
	for i, width := range t.widths {
		fmt.Fprintf(&line, "%-*s  ", width, cells[i])
	}
	terminal.PrintLine(t.out, "%s%s", &line, cells[len(t.widths)])
}

func (r nodeRow) cells() []string {
	if r.Status == nil {
		return []string{r.Node, "-", "-", "-", "-", "-", "FAIL: " + r.Error}
	}
	state := "ok"
	if !r.Sound() {
		state = "FAIL: " + strings.Join(r.Problems, ". ")
	} else if len(r.Unseen) > 0 {
		state = "unknown: " + strings.Join(r.Unseen, ". ")
	}
	return []string{r.Node, r.Version, cmp.Or(r.Agent, "-"), cmp.Or(r.ControlNode, "-"), strconv.Itoa(r.Ports), strconv.Itoa(r.PendingDeletes), state}
}
