// Package finding is what opencontrail doctor reports.
// It builds for any system, since kubectl opencontrail prints what the nodes have found.
package finding

import (
	"io"
	"slices"

	"github.com/opencontrail/cni/internal/terminal"
)

// The values of Finding.Status. What could not be seen is a warning.
const (
	OK   = "ok"
	Warn = "warn"
	Fail = "fail"
)

// Finding is one line of the report.
type Finding struct {
	Check  string `json:"check"`
	Status string `json:"status"`
	Detail string `json:"detail"`
	Advice string `json:"advice,omitempty"` // always set unless the check passed
}

// List is the report. Its JSON form is what opencontrail doctor --json prints.
type List struct {
	Findings []Finding `json:"findings"`
}

// Sound reports whether no check failed.
func (l List) Sound() bool {
	return !slices.ContainsFunc(l.Findings, func(f Finding) bool { return f.Status == Fail })
}

// Print writes a line for each finding, and one for its advice.
func (l List) Print(w io.Writer) {
	for _, f := range l.Findings {
		status := f.Status
		if status == Fail {
			status = "FAIL"
		}
		terminal.PrintLine(w, "%-4s  %-10s  %s", status, f.Check, f.Detail)
		if f.Advice != "" {
			terminal.PrintLine(w, "%18s-> %s", "", f.Advice)
		}
	}
}
