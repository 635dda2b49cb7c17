package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/finding"
	"github.com/opencontrail/cni/internal/preflight"
)

// checkup collects the doctor's report.
type checkup struct{ finding.List }

func (c *checkup) pass(check, format string, args ...any) {
	c.Findings = append(c.Findings, finding.Finding{Check: check, Status: finding.OK, Detail: fmt.Sprintf(format, args...)})
}

func (c *checkup) warn(check, detail, advice string) {
	c.Findings = append(c.Findings, finding.Finding{Check: check, Status: finding.Warn, Detail: detail, Advice: advice})
}

// fail prefers the advice that came with err to the general one.
func (c *checkup) fail(check string, err error, advice string) {
	c.Findings = append(c.Findings, finding.Finding{Check: check, Status: finding.Fail, Detail: err.Error(), Advice: cmp.Or(fault.AdviceOf(err), advice)})
}

// add leaves out what has been said already.
func (c *checkup) add(findings []preflight.Finding) {
	for _, f := range findings {
		line := finding.Finding{Check: f.Check, Status: f.Status, Detail: f.Detail, Advice: f.Advice}
		if f.Status == finding.Fail && f.Advice == "" { // the installer's refusals have their remedy in the detail
			line.Advice = "mend that; the installer tries again by itself, and its container's log has more"
		}
		if !slices.Contains(c.Findings, line) {
			c.Findings = append(c.Findings, line)
		}
	}
}
