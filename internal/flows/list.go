package flows

import (
	"context"
	"hash/maphash"

	"github.com/opencontrail/cni/pkg/vrouter"
)

// DefaultLimit is the most flows that are printed at once, unless a person asks for more.
const DefaultLimit = 1000

// List prints the flows of a table that a person asked for.
type List struct {
	Table   *Table
	Printer *Printer
	Pod     string // only this pod's, if it is set
	Dropped bool
	Limit   int // the most that one pass prints; 0 for no limit
	// OnlyNews leaves out a flow that an earlier pass has seen with the same verdict.
	OnlyNews bool

	// printed has a hash for each index of the table whose flow an earlier pass has dealt with.
	printed map[uint32]uint32
	seed    maphash.Seed
}

// Print goes through the table once, and reports whether the limit kept a flow out.
func (l *List) Print(ctx context.Context) (more bool, err error) {
	count := 0
	for f, err := range l.Table.All(ctx) {
		if err != nil {
			return false, err
		}
		if !l.wants(f) || l.OnlyNews && !l.isNews(f) {
			continue
		}
		count++
		more = l.Limit > 0 && count > l.Limit
		switch {
		case more && l.OnlyNews: // go on, or the next pass would take the rest for new
		case more:
			return true, nil
		default:
			if err := l.print(ctx, f); err != nil {
				return false, err
			}
		}
	}
	return more, nil
}

func (l *List) wants(f vrouter.Flow) bool {
	return (!l.Dropped || verdictOf(f) == Drop) && (l.Pod == "" || l.Table.Involves(f.FlowKey, l.Pod))
}

func (l *List) isNews(f vrouter.Flow) bool {
	if l.printed == nil {
		l.printed, l.seed = map[uint32]uint32{}, maphash.MakeSeed()
	}
	f.Packets, f.Bytes = 0, 0
	hash := uint32(maphash.Comparable(l.seed, f))
	last, had := l.printed[uint32(f.Index)]
	l.printed[uint32(f.Index)] = hash
	return !had || last != hash
}

func (l *List) print(ctx context.Context, f vrouter.Flow) error {
	described, err := l.Table.describe(ctx, f)
	if err != nil {
		return err
	}
	return l.Printer.Print(described)
}
