package reconcile

import (
	"github.com/opencontrail/cni/internal/store"
)

// Finding is something that no live pod needs.
type Finding struct {
	Kind   string `json:"kind"` // one of the constants below
	Name   string `json:"name"` // an attachment's key, or a port's uuid
	Pod    string `json:"pod,omitempty"`
	Reason string `json:"reason"`
	Err    error  `json:"-"` // why it could not be removed
	// Hold is set if only somebody else's object keeps the port in Contrail or, in a dry run, did when it was last tried.
	Hold *store.Hold `json:"hold,omitempty"`
}

// The kinds of Finding, as programs read them.
const (
	StaleAttachment = "attachment"
	StalePort       = "port"
	PendingDelete   = "owed delete"
)

// Failed is false of a held port, whose container may only be stopped.
func (f Finding) Failed() bool { return f.Err != nil && f.Hold == nil }

// KindForPeople is the kind in the docs' words.
func (f Finding) KindForPeople() string {
	if f.Kind == PendingDelete {
		return "pending delete"
	}
	return f.Kind
}
