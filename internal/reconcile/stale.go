package reconcile

import (
	"context"
	"errors"
	"io/fs"

	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/store"
)

// removeStale looks at the port files that have no record, and then at each attachment.
// It looks before it locks, so that a healthy pod's calls never wait for a pass.
func (g *GC) removeStale(ctx context.Context) error {
	keys, err := g.Node.Store.Keys()
	if err != nil {
		return err
	}
	known := recorded{ports: map[string]bool{}}
	var suspects []store.Key
	for _, key := range keys {
		record, err := g.Node.Store.Read(key)
		if err != nil {
			known.corrupt = known.corrupt || !errors.Is(err, fs.ErrNotExist)
			if record, err = g.Node.Recover(key); err != nil {
				return err
			}
		}
		for _, vmi := range record.VMIs() {
			known.ports[vmi] = true
		}
		if reason, err := g.whyStale(record); reason != "" || err != nil {
			suspects = append(suspects, key)
		}
	}
	if err := g.removeUnrecorded(ctx, known); err != nil {
		return err
	}
	for _, key := range shuffled(suspects) {
		g.removeIfStale(ctx, key)
	}
	return nil
}

// RemoveIfStale is for an ADD that another attachment is in the way of. If that attachment
// is stale, it is removed from the node, and its deletes are left pending.
func RemoveIfStale(ctx context.Context, n *port.Node, key store.Key) error {
	g := GC{Node: n, ByRuntime: true}
	g.begin(ctx)
	g.removeIfStale(ctx, key)
	if len(g.Findings) > 0 {
		n.Store.ForgetPass() // the pass after that ADD finishes the delete
	}
	return g.Err()
}

func (g *GC) removeIfStale(ctx context.Context, key store.Key) {
	n := g.Node
	g.handle(ctx, Finding{Kind: StaleAttachment, Name: key.String()}, func(locks *store.Locks, found *Finding) error {
		record, err := n.Lock(ctx, locks, key)
		if err != nil || !n.Store.Has(key) {
			return err
		}
		found.Pod = record.Pod
		if found.Reason, err = g.whyStale(record); err != nil || found.Reason == "" {
			return err
		}
		return g.change(func() error {
			if err := n.CheckMayUnmap(record); err != nil {
				n.Store.ForgetPass() // so the next ADD or DEL, which may remove the rules, makes a pass
				return err
			}
			if err := g.remove(ctx, *found, record); err != nil {
				return err
			}
			return n.Store.Drop(key) // a corrupt file goes last, once its ports are removed or pending
		})
	})
}

// whyStale returns the proof that no live pod needs an attachment, or "".
func (g *GC) whyStale(record *store.Record) (string, error) {
	n := g.Node
	if n.HasLinksOf(record) == port.No {
		return "", nil
	}
	// The runtime's list cannot know of an ADD that was started after this call.
	if g.Valid != nil && record.Network == n.Config.Name && !g.Valid[record.Key] && !record.Started.After(n.Now) {
		return "the runtime does not list it", nil
	}
	reason := "another sandbox has taken its port"
	for _, p := range record.Ports {
		owner, err := n.OwnerOf(p.VMI)
		if err != nil {
			return "", err
		}
		if n.IsAnothers(owner, record) {
			continue
		}
		if n.IsLeaving(record, p) {
			return "its removal has begun", nil
		}
		if owner.Link != "" {
			pod := n.HasPod(record)
			g.undecided = g.undecided || pod == port.Unknown
			if pod != port.No {
				return "", nil
			}
		}
		reason = "its link is gone"
	}
	switch {
	case !record.IsStored():
		return "its record is unreadable, and it has no link", nil
	case record.Started.Boot != n.Now.Boot:
		return "it is from before the last reboot", nil
	}
	return reason, nil
}
