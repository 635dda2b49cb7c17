package diagnose

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/preflight"
	"github.com/opencontrail/cni/internal/terminal"
)

const passed, warned, failed = preflight.OK, preflight.Warn, preflight.Fail

// finding is one line of the doctor's report.
type finding struct {
	Check  string `json:"check"`
	Status string `json:"status"`
	Detail string `json:"detail"`
	Advice string `json:"advice,omitempty"` // always set unless the check passed
}

type checkup struct {
	Findings []finding `json:"findings"`
}

func (c *checkup) pass(check, format string, args ...any) {
	c.Findings = append(c.Findings, finding{check, passed, fmt.Sprintf(format, args...), ""})
}

func (c *checkup) warn(check, detail, advice string) {
	c.Findings = append(c.Findings, finding{check, warned, detail, advice})
}

// fail prefers the advice that came with err to the general one.
func (c *checkup) fail(check string, err error, advice string) {
	c.Findings = append(c.Findings, finding{check, failed, err.Error(), cmp.Or(fault.AdviceOf(err), advice)})
}

// add leaves out what has been said already.
func (c *checkup) add(findings []preflight.Finding) {
	for _, f := range findings {
		if line := (finding{f.Check, f.Status, f.Detail, f.Advice}); !slices.Contains(c.Findings, line) {
			c.Findings = append(c.Findings, line)
		}
	}
}

func (c *checkup) Sound() bool {
	return !slices.ContainsFunc(c.Findings, func(f finding) bool { return f.Status == failed })
}

func (c *checkup) Print(w io.Writer) {
	for _, f := range c.Findings {
		status := f.Status
		if status == failed {
			status = "FAIL"
		}
		terminal.PrintLine(w, "%-4s  %-10s  %s", status, f.Check, f.Detail)
		if f.Advice != "" {
			terminal.PrintLine(w, "%18s-> %s", "", f.Advice)
		}
	}
}
