package selftest

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/opencontrail/cni/internal/terminal"
	"github.com/opencontrail/cni/internal/trace"
)

// Report is what a run found. Its JSON form is what kubectl opencontrail test --json prints.
type Report struct {
	Namespace string   `json:"namespace"`
	Nodes     []string `json:"nodes"`
	Checks    []Check  `json:"checks"`
}

// Check is one line of a report. Its status is unknown if it could not be made.
type Check struct {
	Name   string       `json:"name"`
	Status trace.Status `json:"status"`
	Detail string       `json:"detail"`
	Trace  *Trace       `json:"trace,omitempty"`
}

// Trace follows the path on which a check has failed. It has a report or an error.
type Trace struct {
	From   string        `json:"from"`
	To     string        `json:"to"`
	Report *trace.Report `json:"report,omitempty"`
	Error  string        `json:"error,omitempty"`
}

// Sound reports whether every check was seen to pass.
func (r Report) Sound() bool {
	return !slices.ContainsFunc(r.Checks, func(c Check) bool { return c.Status != trace.OK })
}

// Print writes the summary. Each check is printed when it ends.
func (r Report) Print(w io.Writer) {
	count := map[trace.Status]int{}
	for _, check := range r.Checks {
		count[check.Status]++
	}
	terminal.PrintLine(w, "")
	if r.Sound() {
		terminal.PrintLine(w, "All %d checks passed.", len(r.Checks))
	} else {
		terminal.PrintLine(w, "%d passed, %d failed, and %d could not be checked.", count[trace.OK], count[trace.Failed], count[trace.Unseen])
	}
	if len(r.Nodes) == 1 {
		terminal.PrintLine(w, "The test ran on one node, %s, so it says nothing of traffic between nodes.", r.Nodes[0])
	}
}

// Print writes the check's line, and its trace below it.
func (c Check) Print(w io.Writer) {
	terminal.PrintLine(w, "%-4s  %-18s  %s", c.Status.Word(), c.Name, c.Detail)
	if c.Trace == nil {
		return
	}
	const indent = "      | "
	terminal.PrintLine(w, indent+"Trace from %s to %s", c.Trace.From, c.Trace.To)
	if c.Trace.Report == nil {
		terminal.PrintLine(w, indent+"It could not be made: %s", c.Trace.Error)
		return
	}
	var text strings.Builder
	c.Trace.Report.Print(&text)
	for line := range strings.Lines(text.String()) {
		if line != "\n" {
			fmt.Fprint(w, indent, line)
		}
	}
}
