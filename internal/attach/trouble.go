package attach

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/port"
)

const (
	// wedgedAfter is how long an entry has to ignore config that the agent has. It is
	// longer than a deleted entry lingers, and than a busy agent was seen to take.
	wedgedAfter = 15 * time.Second
	// askEvery spaces the requests that an agent should not be polled with.
	askEvery = 3 * time.Second
)

// trouble is what has been seen of a port since the agent last had it.
type trouble struct {
	since, seen time.Time // the first look and the last
	posted      time.Time
	hold        time.Time // until when our own DELETE may linger
	asked       time.Time // for its config
	configured  time.Time // since when the agent has had that; zero if it has not
	deleted     bool      // a DELETE is known to have come
}

func (r *Repairer) troubleOf(vmi string) *trouble {
	if r.troubles == nil {
		r.troubles = map[string]*trouble{}
	}
	if r.troubles[vmi] == nil {
		r.troubles[vmi] = &trouble{since: time.Now()}
	}
	r.troubles[vmi].seen = time.Now()
	return r.troubles[vmi]
}

// forgetOld drops the ports of pods that have ended in trouble.
func (r *Repairer) forgetOld() {
	maps.DeleteFunc(r.troubles, func(_ string, t *trouble) bool { return time.Since(t.seen) > time.Hour })
}

// next picks the repair for a port that the agent answers 404 for. That alone
// never leads to a DELETE: it is also the answer while the control node is away.
func (t *trouble) next(ctx context.Context, p port.Running, fileLost bool) (repairs []string, unsettled bool) {
	entry, unread := p.Activity(ctx, p.VMI)
	blind := errors.Is(unread, contrail.ErrNoIntrospect)
	t.deleted = t.deleted || fileLost // a DELETE takes the file along
	// Without introspect, the only evidence of a wedge is a POST that followed a DELETE.
	suspect := entry.Unconfigured() || blind && t.deleted && !t.posted.IsZero()
	switch {
	case !suspect:
		t.configured = time.Time{}
	case time.Since(t.asked) > askEvery:
		t.ask(ctx, p)
	}
	switch {
	case !t.configured.IsZero() && t.asked.Sub(t.configured) >= wedgedAfter:
		repairs = []string{unplug}
	case unread == nil, blind && time.Now().Before(t.hold): // a POST would wedge a deleted entry
	case time.Since(t.posted) > askEvery:
		repairs = []string{post}
	}
	return repairs, time.Since(t.since) < 2*port.Linger || !t.configured.IsZero()
}

func (t *trouble) ask(ctx context.Context, p port.Running) {
	t.asked = time.Now()
	if _, away := p.ControlNode(ctx); away != nil && !errors.Is(away, contrail.ErrNoIntrospect) || !p.HasConfig(ctx) {
		t.configured = time.Time{}
	} else if t.configured.IsZero() {
		t.configured = t.asked
	}
}
