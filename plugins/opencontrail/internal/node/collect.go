package node

import (
	"context"
	"math/bits"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/opencontrail/cni/plugins/opencontrail/internal/fault"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/find"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/link"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/poll"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/state"
)

// Tidy's budget, which does not depend on the number of pods.
const (
	tidyTime      = time.Second
	tidyPorts     = 128 // names read in one batch
	tidyDoublings = 6
	tidyLiveRun   = 4   // live ports in a row, after which it stops looking
	tidyDebts     = 512 // names read
	tidyFailures  = 3
	noLimit       = -1
)

// Collect reclaims the attachments of one network (or all, for "") that judge
// condemns, then stray ports, and pays every debt. It goes on past failures.
func (c *Collector) Collect(ctx context.Context, network string, judge Judge) error {
	return fault.Join(
		c.sweepAfterReboot(ctx),
		c.attachments(ctx, network, judge),
		c.strays(ctx),
		c.debts(ctx, state.All, noLimit),
		ctx.Err())
}

// Tidy is the housekeeping that ADD and DEL do for runtimes that never send GC.
// Its failures are only logged.
func (n *Node) Tidy(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, tidyTime)
	defer cancel()
	c := n.Collector(false)
	if err := fault.Join(c.sweepAfterReboot(ctx), c.sample(ctx), c.debts(ctx, tidyDebts, tidyFailures), c.Err()); err != nil {
		n.Log.Warn("housekeeping is left to a later call", "reason", err)
	}
}

// reclaimDead is Collect for a call that needs what the dead still hold, so it
// also waits for the debts that other calls are paying.
func (n *Node) reclaimDead(ctx context.Context) {
	_ = n.Collector(false).Collect(ctx, "", n.Dead)
	_ = poll.Until(ctx, poll.Shared, func() error {
		c := n.Collector(false)
		if c.debts(ctx, state.All, noLimit) == nil && c.busy > 0 {
			return fault.New(fault.TryLater, "other calls are paying debts")
		}
		return nil
	})
}

// sweepAfterReboot looks at everything, once per boot.
func (c *Collector) sweepAfterReboot(ctx context.Context) error {
	if c.dryRun || c.Store.Swept(c.now.Boot) {
		return nil
	}
	keys, err := c.Store.Keys()
	busy := c.busy
	for _, key := range keys {
		if record, readErr := c.Store.Read(key); ctx.Err() == nil && (readErr != nil || record.Started.Boot != c.now.Boot) {
			c.attachment(ctx, key, c.Dead)
		}
	}
	// A pod that is just starting again holds the lock of its old record's port.
	skipped := c.busy > busy
	if err := fault.Join(err, c.strays(ctx)); err != nil || skipped || ctx.Err() != nil {
		return err
	}
	return c.Store.MarkSwept(c.now.Boot)
}

// sample looks at a few ports, and at more for as long as it finds dead ones.
// That catches a runtime that lost its sandboxes without a reboot.
func (c *Collector) sample(ctx context.Context) error {
	// A folder always lists the same names first. So a call now and then goes
	// past those, the more rarely the further, which keeps the average cost flat.
	limit := tidyPorts << bits.TrailingZeros32(rand.Uint32()|1<<tidyDoublings)
	for {
		ports, err := c.Store.Owned(limit)
		live, reclaimed := 0, len(c.Leaks)
		for _, vmi := range shuffled(ports) {
			live++
			if linked, _ := link.Exists(link.HostName(vmi)); !linked || c.nested() { // a VLAN link proves nothing
				if owner, ok := c.Store.Owner(vmi); ok && c.attachment(ctx, owner, c.Dead) {
					live = 0
				}
			}
			if live == tidyLiveRun || ctx.Err() != nil {
				return nil
			}
		}
		if len(ports) < limit || len(c.Leaks) == reclaimed || c.Err() != nil {
			return err
		}
	}
}

func (c *Collector) attachments(ctx context.Context, network string, judge Judge) error {
	keys, err := c.Store.Keys()
	for _, key := range keys {
		if ctx.Err() == nil && (network == "" || key.Network == network) {
			c.attachment(ctx, key, judge)
		}
	}
	return err
}

// strays knows a port file for ours by its link's name, since one that the
// agent wrote for a POST that it served late names no owner.
func (c *Collector) strays(ctx context.Context) error {
	ids, ownersErr := c.Store.Owned(state.All)
	files, filesErr := c.Files.List()
	for _, id := range files {
		if file, err := c.Files.Read(id); err == nil && file.LinkName == link.HostName(id) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		if ctx.Err() == nil {
			c.stray(ctx, id)
		}
	}
	return fault.Join(ownersErr, filesErr)
}

// debts goes in random order, so that a debt that cannot be paid starves no other.
func (c *Collector) debts(ctx context.Context, limit, maxFailures int) error {
	ids, err := c.Store.Owed(limit)
	failures := 0
	for _, id := range shuffled(ids) {
		if ctx.Err() != nil || failures == maxFailures {
			break
		}
		if find.IsOwn(id) && len(c.Config.APIServer.Addresses) == 0 && !c.Thorough {
			continue // for a call whose config names the config API
		}
		if c.debt(ctx, id) != nil {
			failures++
		}
	}
	return err
}

func shuffled[T any](items []T) []T {
	rand.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}
