package preflight

import (
	"errors"
	"fmt"
	"slices"

	"github.com/opencontrail/cni/internal/finding"
)

// The values of Finding.Status.
const (
	OK   = finding.OK
	Warn = finding.Warn
	Fail = finding.Fail
)

// The values of Finding.Check.
const runtimeCheck, binaryCheck, installerCheck = "runtime", "binary", "installer"

// Reinstall is the advice for a missing file of ours. The installer writes the
// config afresh, so a run without the flags would reset it.
const Reinstall = "run opencontrail-installer install with this node's flags"

// Finding is one line of doctor's report.
type Finding struct {
	Check     string `json:"check"`
	Status    string `json:"status"`
	Detail    string `json:"detail"`
	Advice    string `json:"advice,omitempty"` // always set unless the check passed
	StopsPods bool   `json:"stopsPods,omitempty"`
}

func passed(check, format string, args ...any) Finding {
	return Finding{Check: check, Status: OK, Detail: fmt.Sprintf(format, args...)}
}

func warning(check, detail, advice string) Finding {
	return Finding{Check: check, Status: Warn, Detail: detail, Advice: advice}
}

func stopsPods(check, detail, advice string) Finding {
	return Finding{Check: check, Status: Fail, Detail: detail, Advice: advice, StopsPods: true}
}

// Err joins the findings that stop pods, each with its advice. It is nil if there are none.
func Err(findings []Finding) error {
	var errs []error
	for _, f := range distinct(findings) {
		switch {
		case f.StopsPods && f.Advice != "":
			errs = append(errs, fmt.Errorf("%s; %s", f.Detail, f.Advice))
		case f.StopsPods:
			errs = append(errs, errors.New(f.Detail))
		}
	}
	return errors.Join(errs...)
}

func distinct(findings []Finding) (kept []Finding) {
	for _, f := range findings {
		if !slices.Contains(kept, f) {
			kept = append(kept, f)
		}
	}
	return kept
}

func firstStop(findings []Finding) (Finding, bool) {
	i := slices.IndexFunc(findings, func(f Finding) bool { return f.StopsPods })
	if i < 0 {
		return Finding{}, false
	}
	return findings[i], true
}

// Unfinished is the installer's finding for a pass that failed or was refused.
func Unfinished(err error) Finding {
	return stopsPods(installerCheck, err.Error(), "")
}

// Unmet is the installer's finding for a setting that it was asked for, and that pods
// do not get, whether or not they start.
func Unmet(detail, advice string) Finding { return stopsPods(runtimeCheck, detail, advice) }

// Unseen is the installer's finding for something that it could not check.
func Unseen(detail, advice string) Finding { return warning(runtimeCheck, detail, advice) }
