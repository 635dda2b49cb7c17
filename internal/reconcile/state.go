package reconcile

import (
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/store"
)

// Inspection is the state of one port.
type Inspection struct {
	Record *store.Record // only its key, if it is lost or corrupt
	Port   store.Port

	// Each of these says how a party differs from what ADD left.
	Stored, Kernel, File, Agent error
	// These say why something is not known: whether the port is sound at all, whether
	// it is active, and what the pod's end of its link is like. None is a difference.
	Unknown, Unseen, PodUnseen error
	// Bridged means that the pod has handed its MAC and addresses to a guest, such as
	// a virtual machine, so that only the link itself is checked.
	Bridged bool
	// AwaitsConfig means that the agent has the port and lacks only its config, which no repair brings.
	AwaitsConfig bool

	node      *port.Node // as the port's ADD saw it
	fileState port.FileState
	missing   bool // the agent lacks the port, or its config
	inactive  bool
	moved     bool // its host ports lead to a link-local address that it no longer has
	entry     entry
}

// Differences is every difference, or nil.
func (i Inspection) Differences() error { return fault.Join(i.Stored, i.Kernel, i.File, i.Agent) }

// Busy reports whether the port differs because it is being attached or removed right now.
// The lock alone does not show that, since a repair holds it too, and its port is still damaged.
func (i Inspection) Busy() bool {
	if i.Differences() == nil || !i.Record.IsStored() {
		return false
	}
	return !i.node.IsRunning(i.Record, i.Port) && store.IsBusy(i.Record.String())
}

// State sums up an Inspection of a running pod's port.
type State string

// The states.
const (
	OK       State = "ok"
	Missing  State = "missing"  // the agent lacks the port, or its config
	Inactive State = "inactive" // the agent has it, but it carries nothing
	Damaged  State = "damaged"  // its record, its file or the agent's copy is wrong
	Unknown  State = "unknown"  // it could not be looked at
)

// States lists every State.
var States = []State{OK, Missing, Inactive, Damaged, Unknown}

// State returns the worst that was found, and why. A node that has no introspect
// pages is as good as its port API says, but pages that do not answer leave it Unknown.
func (i Inspection) State() (State, error) {
	problem := fault.Join(i.Differences(), i.Unknown)
	switch {
	case i.missing:
		return Missing, problem
	case i.Stored != nil || i.File != nil || i.Agent != nil && !i.inactive:
		return Damaged, problem
	case i.inactive || i.Kernel != nil:
		return Inactive, problem
	case i.Unknown != nil:
		return Unknown, problem
	case timedOut(i.Unseen):
		return Unknown, fault.Advise(i.Unseen, `if that lasts, set "vrouter.introspect" to their address, or to off`)
	}
	return OK, nil
}
