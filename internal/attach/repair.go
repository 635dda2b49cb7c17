package attach

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/poll"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/store"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// State is how a running pod's port is.
type State string

// The states. Each but OK comes with a Problem.
const (
	OK       State = "ok"
	Missing  State = "missing"  // the agent lacks the port, or its config
	Inactive State = "inactive" // the agent has it, and says that it carries nothing
	Damaged  State = "damaged"  // its record, its file or the agent's copy is wrong
	Unknown  State = "unknown"  // it could not be looked at
)

// States lists every State.
var States = []State{OK, Missing, Inactive, Damaged, Unknown}

// The repairs, in the order in which they are made.
const (
	writeFile = "write the port file"
	unplug    = "unplug the wedged port"
	post      = "post the port"
)

// Outcome is what Repair found on one port, and what it did.
type Outcome struct {
	Attachment string   `json:"attachment"`
	Pod        string   `json:"pod,omitempty"`
	VMI        string   `json:"vmi"`
	State      State    `json:"state"` // at the last look
	Problem    string   `json:"problem,omitempty"`
	Repairs    []string `json:"repairs,omitempty"`
	Error      string   `json:"error,omitempty"` // why they failed
	// Unsettled means that another look after LookAgain may do more.
	Unsettled bool `json:"-"`
	// Repeat means that the only repair is a POST that has been tried before.
	Repeat bool `json:"-"`
}

// LookAgain is the pause between two looks at a port that is unsettled.
const LookAgain = 250 * time.Millisecond

// Batch is how many attachments are looked at between two pauses. Waking up for
// each one would take as much processor time as the looks do.
const Batch = 16

// Repairer gives running pods their ports back. It remembers what it has seen of
// each, since one look cannot tell a wedged port from a slow one.
type Repairer struct {
	DryRun bool
	// Pause follows each Batch, to spread the requests.
	Pause time.Duration

	troubles map[string]*trouble // by VMI
	silent   map[string]error    // the agents that have not answered in this round, by address
}

// Round repairs the given attachments. It calls report after each, and returns
// those that are unsettled.
func (r *Repairer) Round(ctx context.Context, n *port.Node, keys []store.Key, report func(store.Key, []Outcome)) (unsettled []store.Key) {
	r.silent = map[string]error{}
	r.forgetOld()
	for i, key := range keys {
		outcomes := r.repair(ctx, n, key)
		if report(key, outcomes); slices.ContainsFunc(outcomes, func(o Outcome) bool { return o.Unsettled }) {
			unsettled = append(unsettled, key)
		}
		if ctx.Err() != nil || (i+1)%Batch == 0 && poll.Sleep(ctx, r.Pause) != nil {
			break
		}
	}
	return unsettled
}

// repair only reads, unless something is wrong.
func (r *Repairer) repair(ctx context.Context, n *port.Node, key store.Key) (outcomes []Outcome) {
	record, err := n.Store.Read(key)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return []Outcome{{Attachment: key.String(), State: Damaged, Problem: err.Error()}}
	}
	for _, running := range n.RunningPorts(record) {
		outcome := r.examine(ctx, running)
		if outcome.Repairs != nil && !r.DryRun {
			err := r.mend(ctx, n, running, outcome.Repairs)
			if errors.Is(err, store.ErrBusy) || errors.Is(err, errEnded) {
				continue // an ADD or a DEL is at work, or has been
			}
			outcome.Error, outcome.Unsettled = text(err), outcome.Unsettled && err == nil
		}
		outcomes = append(outcomes, outcome)
	}
	return outcomes
}

// examine compares the port file and the agent with the record, and picks the repairs.
func (r *Repairer) examine(ctx context.Context, p port.Running) Outcome {
	o := Outcome{Attachment: p.Record.String(), Pod: p.Record.Pod, VMI: p.VMI, State: OK}
	fileErr, agentErr := p.CheckFile(), r.askAgent(ctx, p)
	if fileErr != nil {
		o.State, o.Repairs, o.Unsettled = Damaged, []string{writeFile}, true
	}
	switch _, unanswered := errors.AsType[*vrouter.Error](agentErr); {
	case errors.Is(agentErr, vrouter.ErrNotFound):
		if o.State, agentErr = Missing, p.ExplainMissing(ctx, agentErr, p.VMI); p.Mendable() {
			t := r.troubleOf(p.VMI)
			more, unsettled := t.next(ctx, p, fileErr != nil)
			o.Repairs, o.Unsettled = append(o.Repairs, more...), o.Unsettled || unsettled
			o.Repeat = slices.Equal(o.Repairs, []string{post}) && !t.posted.IsZero()
		}
	case unanswered && fileErr == nil:
		o.State = Unknown
	case agentErr != nil:
		o.State = Damaged
	default:
		delete(r.troubles, p.VMI)
		if agentErr, _ = p.CheckActive(ctx, p.VMI); agentErr != nil {
			o.State = Inactive
		}
	}
	o.Problem = text(fault.Join(fileErr, agentErr))
	return o
}

// askAgent spares an agent that hangs a timeout for each of its ports.
func (r *Repairer) askAgent(ctx context.Context, p port.Running) error {
	if err := r.silent[p.Agent.Address()]; err != nil {
		return err
	}
	err := p.CheckAgent(ctx)
	if errors.Is(err, vrouter.ErrUnreachable) {
		r.silent[p.Agent.Address()] = p.Agent.Ping(ctx)
	}
	return err
}

func text(err error) string {
	if err == nil {
		return ""
	}
	return fault.Message(err)
}
