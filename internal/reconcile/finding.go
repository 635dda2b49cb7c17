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
	// Hold is set by a dry run, for a pending delete that somebody else's object held when it was last tried.
	Hold *store.Hold `json:"-"`
}

// The kinds of Finding, as programs read them.
const (
	StaleAttachment = "attachment"
	StalePort       = "port"
	PendingDelete   = "owed delete"
)

// KindForPeople is the kind in the docs' words.
func (f Finding) KindForPeople() string {
	if f.Kind == PendingDelete {
		return "pending delete"
	}
	return f.Kind
}
