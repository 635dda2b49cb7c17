// Package preflight says whether a pod can start, as far as a node's files tell.
// The installer, doctor and the monitor all take their answer from it.
package preflight

import (
	"errors"
	"fmt"
	"slices"

	"github.com/opencontrail/cni/internal/confdir"
	"github.com/opencontrail/cni/internal/finding"
	"github.com/opencontrail/cni/internal/manifest"
	"github.com/opencontrail/cni/internal/nodefs"
	"github.com/opencontrail/cni/internal/runtimeconf"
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

// Node is a node whose / is seen at Root. Every other path is the node's own.
type Node struct {
	Root    string
	Runtime runtimeconf.Runtime
}

// WithInstalledPrograms looks for a config's programs where the installer has put them,
// if no runtime for Kubernetes says where they are to be. It is for a Root of /.
func (n Node) WithInstalledPrograms(ours confdir.File) Node {
	if n.Runtime.Name != "" && !ours.Standalone() {
		return n
	}
	if dirs := manifest.BinDirs(ours.Path); len(dirs) > 0 {
		n.Runtime.BinDirs = dirs
	}
	return n
}

func (n Node) files() nodefs.Root { return nodefs.Root(n.Root) }
