package contrailsim

import (
	"encoding/json"
	"fmt"
	"maps"
)

// The config store as a control node reads it, and as an administrator edits it.

// Document is a whole config object.
type Document struct {
	Type, UUID string
	Name       string // the fq_name, joined with colons
	Parent     string // a uuid, or empty
	// Properties are as the config API spells them.
	Properties map[string]json.RawMessage
	// Refs holds the attr of each ref, by the uuid of its target.
	Refs map[string]json.RawMessage
}

// Documents returns every config object as of one moment, by uuid.
func (s *Sim) Documents() map[string]Document {
	s.mu.Lock()
	defer s.mu.Unlock()
	documents := map[string]Document{}
	for id, o := range s.store.byID {
		d := Document{Type: o.kind, UUID: id, Name: o.fullName(), Properties: maps.Clone(o.props), Refs: map[string]json.RawMessage{}}
		if o.parent != nil {
			d.Parent = o.parent.id
		}
		for target, attr := range o.refs {
			d.Refs[target.id] = attr
		}
		documents[id] = d
	}
	return documents
}

// OnChange has f called whenever a config object changes. It runs under the
// simulator's lock, so it must neither block nor call the simulator.
func (s *Sim) OnChange(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	earlier := s.store.changed
	s.store.changed = func(o *object) {
		earlier(o)
		f()
	}
}

// SetProperty replaces one property of the object with this uuid. For a
// network's forwarding mode, only SetForwarding reaches the simulated datapath too.
func (s *Sim) SetProperty(id, name string, value json.RawMessage) error {
	return s.edit(id, id, func(o, _ *object) {
		o.props[name] = value
		if name == propGroupRules {
			s.store.deriveACLs(o)
		}
		s.store.changed(o)
	})
}

// SetRef makes one object refer to another. Both are given by uuid.
func (s *Sim) SetRef(from, to string) error {
	return s.edit(from, to, func(from, to *object) { s.store.link(from, to, nil) })
}

// DropRef undoes SetRef, or any other ref.
func (s *Sim) DropRef(from, to string) error { return s.edit(from, to, s.store.unlink) }

func (s *Sim) edit(from, to string, change func(from, to *object)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range []string{from, to} {
		if s.store.byID[id] == nil {
			return fmt.Errorf("no object has the uuid %s", id)
		}
	}
	change(s.store.byID[from], s.store.byID[to])
	return nil
}
