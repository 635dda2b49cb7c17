package reconcile

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/poll"
	"github.com/opencontrail/cni/internal/port"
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
	// Cause is the Problem that the Repairs were for.
	Cause string `json:"-"`
	// ContainerID and IfName say where the port is. IfName is empty if the record is lost.
	ContainerID, IfName string `json:"-"`
}

func outcomeOf(i Inspection) Outcome {
	state, problem := i.State()
	return Outcome{
		Attachment: i.Record.String(), Pod: i.Record.Pod, VMI: i.Port.VMI, State: state, Problem: message(problem),
		ContainerID: i.Record.ContainerID, IfName: i.Port.IfName,
	}
}

func message(err error) string {
	if err == nil {
		return ""
	}
	return fault.Message(err)
}

// batch is how many ports are looked at between two pauses. Waking up for
// each one would take as much processor time as the looks do.
const batch = 16

// Repair gives running pods their port files and their ports back. It remembers
// nothing between two runs, so a process that is killed loses nothing.
type Repair struct {
	DryRun bool
	// Spread is the time over which the looks may be spread, to spare the agent.
	Spread time.Duration
	// Settle is how long a mended port is watched, until it is OK.
	Settle time.Duration
	// Progress, if set, is called after each look.
	Progress func()
	// Looked, if set, is given the ports as they were found, while the repairs go on.
	Looked func([]Outcome)

	inspector Inspector
}

// Run looks at each running pod's port, and mends those that need it side by side.
func (r *Repair) Run(ctx context.Context, nodes []*port.Node) ([]Outcome, error) {
	r.inspector.ForRepair = true
	owners, _ := nodes[0].Owners()
	pause := batch * min(r.Spread/time.Duration(1+len(owners)), 50*time.Millisecond)

	var found []Outcome
	var results []*Outcome
	var repairs sync.WaitGroup
	err := r.inspector.Each(ctx, nodes, func(i Inspection) {
		outcome := outcomeOf(i)
		found, results = append(found, outcome), append(results, &outcome)
		planned := plan(i)
		if r.DryRun {
			outcome.Repairs = planned
		} else if planned != nil {
			repairs.Go(func() { outcome = r.repair(ctx, i, planned) })
		}
		if r.Progress != nil {
			r.Progress()
		}
		if len(found)%batch == 0 {
			_ = poll.Sleep(ctx, pause)
		}
	})
	if r.Looked != nil {
		r.Looked(found)
	}
	repairs.Wait()

	var outcomes []Outcome
	for _, outcome := range results {
		if outcome.State != "" {
			outcomes = append(outcomes, *outcome)
		}
	}
	return outcomes, err
}

// repair mends one port, and watches it. The Outcome is zero if the pod has ended meanwhile.
func (r *Repair) repair(ctx context.Context, found Inspection, planned []string) Outcome {
	m := mender{found: found}
	last := found
	var err error
	if !found.moved {
		if err = m.mend(ctx, planned); err == nil {
			last = r.settle(ctx, found)
		}
	}
	if last.moved { // a port that has just been posted may have moved too
		if err = m.repoint(ctx, last); err == nil {
			last = r.inspector.Inspect(ctx, last.node, last.Record, last.Port)
		}
	}
	if !found.node.IsRunning(found.Record, found.Port) {
		return Outcome{}
	}
	if errors.Is(err, errOvertaken) {
		err = nil // no repair has failed, and the port counts as it was found
	}
	outcome := outcomeOf(last)
	outcome.Cause, outcome.Repairs, outcome.Error = outcomeOf(found).Problem, m.done, message(err)
	// Without introspect, a port that only lacks its config is posted at each run, to no effect.
	if last.missing && found.entry.exists == port.Unknown && slices.Equal(m.done, []string{post}) {
		outcome.Repairs = nil
	}
	return outcome
}

// settle looks less and less often, since all of a node's ports may be waiting for their config.
func (r *Repair) settle(ctx context.Context, found Inspection) Inspection {
	deadline := time.Now().Add(r.Settle)
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		last := r.inspector.Inspect(ctx, found.node, found.Record, found.Port)
		if !last.missing && !last.inactive || time.Until(deadline) < pause || poll.Sleep(ctx, pause) != nil {
			return last
		}
	}
}
