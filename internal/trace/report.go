// Package trace follows a packet through one node's vRouter, and names what stops it.
// It builds for any system, since kubectl opencontrail joins the reports of two nodes.
package trace

import (
	"io"
	"net/netip"

	"github.com/opencontrail/cni/internal/terminal"
)

// Cause is how a trace ends.
type Cause string

// The causes.
const (
	NoAgent       Cause = "no-agent"
	InactivePort  Cause = "inactive-port"
	NoControlNode Cause = "no-control-node"
	NoRoute       Cause = "no-route"
	NoBackends    Cause = "no-backends"
	Denied        Cause = "denied"  // by a policy or a security group
	Dropped       Cause = "dropped" // by vRouter, for any other reason
	Unknown       Cause = "unknown" // nothing that was seen stops it, but something was not seen
	Clear         Cause = "clear"
)

// Status is how one step went.
type Status string

// The statuses.
const (
	OK     Status = "ok"
	Unseen Status = "unknown"
	Failed Status = "fail"
)

// Word is what stands for the status at the start of a line.
func (s Status) Word() string { return map[Status]string{OK: "ok", Unseen: "?", Failed: "FAIL"}[s] }

// Step is one line of a report.
type Step struct {
	Node   string `json:"node,omitempty"` // only kubectl opencontrail knows it
	Step   string `json:"step"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
}

// Report is what a trace found. Its JSON form is what opencontrail trace --json prints.
type Report struct {
	Steps   []Step `json:"steps"`
	Cause   Cause  `json:"cause"`
	Summary string `json:"summary"` // one sentence, with the cause and the next step

	// Source and Destination are the packet's, as opencontrail trace takes them on the node
	// where it arrives. Source has a port if a flow was seen.
	Source      string `json:"source,omitempty"`
	Destination string `json:"destination,omitempty"`
	// SawFlow means that the cause is the verdict of a flow on this node.
	SawFlow bool `json:"sawFlow,omitempty"`
	// Tunnel is the address of the vRouter to which the packet goes on, if there is one.
	Tunnel netip.Addr `json:"tunnel,omitzero"`
}

// Sound reports whether the path was seen to be clear.
func (r Report) Sound() bool { return r.Cause == Clear }

// OnwardArgs are the arguments of opencontrail trace on the node where the packet arrives.
func (r Report) OnwardArgs(udp bool) []string {
	if udp {
		return []string{r.Source, r.Destination, "--udp"}
	}
	return []string{r.Source, r.Destination}
}

// Print writes a line for each step, and then the summary.
func (r Report) Print(w io.Writer) {
	node := ""
	for _, step := range r.Steps {
		if step.Node != node {
			node = step.Node
			terminal.PrintLine(w, "On %s:", node)
		}
		terminal.PrintLine(w, "%-4s  %-11s  %s", step.Status.Word(), step.Step, step.Detail)
	}
	terminal.PrintLine(w, "")
	terminal.PrintLine(w, "%s", r.Summary)
}

// OnNode names the node in each step.
func (r Report) OnNode(name string) Report {
	steps := make([]Step, len(r.Steps))
	for i, step := range r.Steps {
		step.Node = name
		steps[i] = step
	}
	r.Steps = steps
	return r
}

// Join makes one report of the source's node's and the destination's.
func Join(near, far Report) Report {
	joined := near
	joined.Steps = append(append([]Step{}, near.Steps...), far.Steps...)
	if farDecides(near.Cause, far.Cause) {
		joined.Cause, joined.Summary = far.Cause, far.Summary
	}
	return joined
}

func farDecides(near, far Cause) bool {
	switch near {
	case Clear:
		return true
	case Unknown:
		return far != Clear && far != Unknown
	case NoRoute, NoBackends: // a port's route is missing everywhere if its own node has a fault
		return far == NoAgent || far == InactivePort || far == NoControlNode
	}
	return false
}
