package controlnode

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/opencontrail/cni/test/contrailsim"
)

// graph is config in IF-MAP's form: nodes, and links between them.
type graph struct {
	nodes map[node]string // with their properties, as XML
	links map[link]bool
}

type node struct{ kind, name string }

type link struct {
	from, to node
	kind     string
}

func graphFor(all documents, subscribed subscriptions) (graph, error) {
	g := graph{nodes: map[node]string{}, links: map[link]bool{}}
	visible := all.visibleTo(subscribed)
	for _, d := range visible {
		self := node{d.Type, d.Name}
		var err error
		if g.nodes[self], err = propertiesOf(d); err != nil {
			return graph{}, fmt.Errorf("%s %s: %w", d.Type, d.Name, err)
		}
		if parent, ok := visible[d.Parent]; ok {
			g.links[link{node{parent.Type, parent.Name}, self, parent.Type + "-" + d.Type}] = true
		}
		for id, attr := range d.Refs {
			if target, ok := visible[id]; ok {
				if err := g.addRef(self, node{target.Type, target.Name}, attr); err != nil {
					return graph{}, fmt.Errorf("%s %s: ref to %s: %w", d.Type, d.Name, target.Name, err)
				}
			}
		}
	}
	return g, nil
}

// addRef links two nodes. A ref that has an attr is a third node between them.
func (g graph) addRef(from, to node, attr json.RawMessage) (err error) {
	kind := from.kind + "-" + to.kind
	switch {
	case from.kind == typeVMI && to.kind == typeVMI:
		kind, attr = typeVMI+"-sub-interface", nil
	case from.kind == typeVMI && to.kind == typeRoutingInstance:
		attr = json.RawMessage(`{"direction": "both"}`) // without it the agent ignores the ref
	case from.kind == typeRoutingInstance && to.kind == typeRoutingInstance:
		return nil // it says which routes to import, which is not the agent's business
	case !slices.Contains([]string{typeIPAM, typeFirewallPolicy, typeFirewallRule}, to.kind):
		attr = nil
	}
	if attr == nil {
		g.links[link{from, to, kind}] = true
		return nil
	}
	middle := node{kind, fmt.Sprintf("attr(%s,%s)", from.name, to.name)}
	g.links[link{from, middle, kind}], g.links[link{middle, to, kind}] = true, true
	g.nodes[middle], err = toXML("value", attr)
	return err
}

// propertiesOf adds what the real config API fills in and the agent depends on.
func propertiesOf(d contrailsim.Document) (string, error) {
	id, err := uuid.Parse(d.UUID)
	if err != nil {
		return "", err
	}
	properties := maps.Clone(d.Properties)
	properties["id_perms"] = fmt.Appendf(nil, `{"uuid": {"uuid_mslong": %d, "uuid_lslong": %d}, "enable": true}`,
		binary.BigEndian.Uint64(id[:8]), binary.BigEndian.Uint64(id[8:]))
	var out strings.Builder
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		element, err := toXML(name, properties[name])
		if err != nil {
			return "", fmt.Errorf("%s: %w", name, err)
		}
		out.WriteString(element)
	}
	return out.String(), nil
}

// since returns the XML that turns the old graph into g, or nothing if they are equal.
func (g graph) since(old graph) string {
	var deleted, updated strings.Builder
	for l := range old.links {
		if !g.links[l] {
			deleted.WriteString(l.xml())
		}
	}
	for n := range old.nodes {
		if _, kept := g.nodes[n]; !kept {
			deleted.WriteString(n.xml(""))
		}
	}
	for n, properties := range g.nodes {
		if old.nodes[n] != properties {
			updated.WriteString(n.xml(properties))
		}
	}
	for l := range g.links {
		if !old.links[l] {
			updated.WriteString(l.xml())
		}
	}
	if deleted.Len()+updated.Len() == 0 {
		return ""
	}
	return "<delete>" + deleted.String() + "</delete><update>" + updated.String() + "</update>"
}

func (n node) xml(properties string) string {
	return fmt.Sprintf(`<node type="%s"><name>%s</name>%s</node>`, n.kind, escape(n.name), properties)
}

func (l link) xml() string {
	return fmt.Sprintf(`<link>%s%s<metadata type="%s"/></link>`, l.from.xml(""), l.to.xml(""), l.kind)
}
