// Package nodestatus is what opencontrail status reports.
// It builds for any system, since kubectl opencontrail makes a table of all the nodes' reports.
package nodestatus

import (
	"cmp"
	"io"

	"github.com/opencontrail/cni/internal/terminal"
)

// Status is a node at a glance. Its JSON form is what opencontrail status --json prints.
type Status struct {
	Version        string   `json:"version"`
	Agent          string   `json:"agent,omitempty"`       // its release, if it answers
	ControlNode    string   `json:"controlNode,omitempty"` // if the agent was seen to be connected to one
	Ports          int      `json:"ports"`
	PendingDeletes int      `json:"pendingDeletes"`
	Problems       []string `json:"problems,omitempty"`
	Unseen         []string `json:"unseen,omitempty"` // what could not be checked
}

// Sound reports whether nothing was seen to be wrong.
func (s Status) Sound() bool { return len(s.Problems) == 0 }

// Print writes a line for each value, and for each problem.
func (s Status) Print(w io.Writer) {
	terminal.PrintLine(w, "Version:          %s", s.Version)
	terminal.PrintLine(w, "Agent:            %s", cmp.Or(s.Agent, "-"))
	terminal.PrintLine(w, "Control node:     %s", cmp.Or(s.ControlNode, "-"))
	terminal.PrintLine(w, "Ports:            %d", s.Ports)
	terminal.PrintLine(w, "Pending deletes:  %d", s.PendingDeletes)
	for _, problem := range s.Problems {
		terminal.PrintLine(w, "FAIL  %s", problem)
	}
	for _, unseen := range s.Unseen {
		terminal.PrintLine(w, "?     %s", unseen)
	}
}
