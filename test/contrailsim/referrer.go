package contrailsim

import (
	"fmt"
	"slices"

	"github.com/google/uuid"
)

// AddFloatingIP is AddReferrer for a floating-ip.
func (s *Sim) AddFloatingIP(vmi string) (string, error) { return s.AddReferrer(kindFloatingIP, vmi) }

// AddReferrer points a new object of some type at the one with the given uuid,
// as another controller might, and returns its uuid. The target cannot be
// deleted while that ref stands. A virtual-router belongs to the admin, and any
// other referrer to the target's owner.
func (s *Sim) AddReferrer(kind, target string) (string, error) {
	return s.addBlocker(kind, target, func(o, target *object) {
		if kind != kindRouter {
			o.owner = target.owner
		}
		s.store.add(o, target)
	})
}

// AddChild is AddReferrer for a child, such as an instance-ip's floating-ip.
func (s *Sim) AddChild(kind, parent string) (string, error) {
	return s.addBlocker(kind, parent, func(o, parent *object) {
		o.parent = parent
		s.store.add(o)
	})
}

func (s *Sim) addBlocker(kind, blocked string, add func(o, blocked *object)) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.store.byID[blocked] == nil || !slices.Contains(kinds, kind) {
		return "", fmt.Errorf("no object %s, or no type %s", blocked, kind)
	}
	id := uuid.NewString()
	add(&object{kind: kind, id: id, fqName: qualify(id), creator: ByAdmin}, s.store.byID[blocked])
	return id, nil
}
