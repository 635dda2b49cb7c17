package node

import (
	"context"
	"errors"

	"github.com/opencontrail/cni/plugins/opencontrail/internal/fault"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/link"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/state"
)

// Leak is something that no live pod needs.
type Leak struct {
	Kind   string // one of the constants below
	Name   string // an attachment's key, or a port's uuid
	Pod    string // if known
	Reason string
	Err    error // why it could not be reclaimed
}

// The kinds of Leak.
const (
	LeakedAttachment = "attachment"
	LeakedPort       = "port"
	OwedDelete       = "owed delete"
)

// Collector finds leaks and, unless it is a dry run, reclaims them. It passes
// over whatever another call has locked.
type Collector struct {
	*Node
	dryRun bool
	Leaks  []Leak
	// Thorough also lists the debts that this config has no config API to pay.
	Thorough bool

	busy    int             // how many things were passed over
	cleared map[string]bool // ports whose debt is part of a leak that is already listed
}

// Collector returns an empty Collector.
func (n *Node) Collector(dryRun bool) *Collector {
	return &Collector{Node: n, dryRun: dryRun, cleared: map[string]bool{}}
}

// Err is every failure so far.
func (c *Collector) Err() error {
	var failures []error
	for _, leak := range c.Leaks {
		failures = append(failures, leak.Err)
	}
	return fault.Join(failures...)
}

// consider runs examine with try-locks, and reclaim if that gives a reason. It
// returns the zero Leak if there is none.
func (c *Collector) consider(kind, name string, examine func(*state.Locks) (string, error), reclaim func() error) Leak {
	var reason string
	locks, err := c.Store.TryLocks()
	if err == nil {
		defer locks.Release()
		reason, err = examine(locks)
	}
	if errors.Is(err, state.ErrBusy) {
		c.busy++
		return Leak{}
	} else if err == nil && reason == "" {
		return Leak{}
	}
	if err == nil && !c.dryRun {
		c.Log.Info("reclaiming", "kind", kind, "name", name, "reason", reason)
		err = reclaim()
	}
	return Leak{Kind: kind, Name: name, Reason: reason, Err: err}
}

// note lists a leak, and reports whether there was one.
func (c *Collector) note(leak Leak) bool {
	if leak.Kind != "" {
		c.Leaks = append(c.Leaks, leak)
	}
	return leak.Kind != ""
}

// attachment clears a condemned attachment from the node, and leaves Contrail's
// part owed, so that an agent that hangs cannot hold up the others.
func (c *Collector) attachment(ctx context.Context, key state.Key, judge Judge) bool {
	var ports []string
	var pod string
	leak := c.consider(LeakedAttachment, key.String(), func(locks *state.Locks) (reason string, err error) {
		if ports, err = c.lockAttachment(ctx, locks, key); err != nil || !c.Store.Has(key) {
			return "", err
		}
		if reason = judge(key, ports); reason == "" {
			return "", nil
		}
		if record, err := c.Store.Read(key); err == nil {
			pod = record.Pod
		}
		return reason, nil
	}, func() error { return c.release(ctx, key, ports, c.clearLocally) })
	leak.Pod = pod
	return c.note(leak)
}

// stray clears a port of ours whose record is lost, once its link is gone too.
func (c *Collector) stray(ctx context.Context, vmi string) {
	c.note(c.consider(LeakedPort, vmi, func(locks *state.Locks) (string, error) {
		if err := locks.Take(ctx, vmi); err != nil {
			return "", err
		}
		if _, owed := c.Store.Debt(vmi); owed || c.Store.OwnedByOther(vmi, state.Key{}) {
			return "", nil
		}
		if linked, err := link.Exists(link.HostName(vmi)); linked || err != nil || c.Blind() {
			return "", err
		}
		return "it has neither a record nor a link", nil
	}, func() error { return fault.Join(c.Store.Disown(vmi, state.Key{}), c.clearLocally(ctx, vmi)) }))
}

// clearLocally is the part of pay that never waits for Contrail.
func (c *Collector) clearLocally(_ context.Context, id string) error {
	c.cleared[id] = true
	return fault.Join(c.Files.Remove(id), link.Remove(link.HostName(id)))
}

func (c *Collector) debt(ctx context.Context, id string) error {
	debt, _ := c.Store.Debt(id)
	leak := c.consider(OwedDelete, id, func(locks *state.Locks) (string, error) {
		if err := locks.Take(ctx, id); err != nil {
			return "", err
		}
		if _, owed := c.Store.Debt(id); !owed {
			return "", nil
		}
		return "an earlier call could not finish it", nil
	}, func() error {
		ctx, cancel := c.RemovalDeadline(ctx)
		defer cancel()
		return c.pay(ctx, id)
	})
	if leak.Err != nil || !c.cleared[id] {
		c.note(leak)
	}
	if !c.dryRun && c.Store.Has(debt.Key) { // the call that owed it was cut short
		c.attachment(ctx, debt.Key, c.Dead)
	}
	return leak.Err
}
