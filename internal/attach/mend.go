package attach

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/port"
)

// mendTime is half of what a DEL waits for a lock. A POST that takes longer is
// still served, and the next look shows that.
const mendTime = time.Second

var errEnded = errors.New("the port has been removed or replaced")

// mend makes repairs under the attachment's locks, so that it never brings back a
// port that a DEL is removing. It asks whatever it has to before it takes them.
func (r *Repairer) mend(ctx context.Context, n *port.Node, p port.Running, repairs []string) (failures error) {
	posted, err := p.Posted(ctx)
	if err != nil {
		return err
	}
	locks, err := n.Locks(false)
	if err != nil {
		return err
	}
	defer locks.Release()
	if _, err := n.Lock(ctx, locks, p.Record.Key); err != nil {
		return err
	}
	record, err := n.Store.Read(p.Record.Key)
	if err != nil || record.Started != p.Record.Started ||
		!slices.ContainsFunc(n.RunningPorts(record), func(now port.Running) bool { return now.VMI == p.VMI }) {
		return errEnded
	}

	ctx, cancel := context.WithTimeout(ctx, mendTime)
	defer cancel()
	for _, repair := range repairs {
		switch repair {
		case writeFile:
			failures = fault.Join(failures, p.Files.Write(posted))
		case unplug:
			r.troubles[p.VMI] = &trouble{since: time.Now(), seen: time.Now(), hold: time.Now().Add(port.Linger)}
			failures = fault.Join(failures, p.Unplug(ctx), p.Files.Write(posted)) // the DELETE takes the file along
		case post:
			r.troubleOf(p.VMI).posted = time.Now()
			if err := p.Agent.AddPort(ctx, posted); !errors.Is(err, context.DeadlineExceeded) {
				failures = fault.Join(failures, err)
			}
		}
	}
	return failures
}
