package controlnode

import (
	"encoding/xml"
	"fmt"
	"slices"
	"strings"
)

const routeStanza = `<message from="` + identity + `" to="%s/bgp-peer"><event xmlns="http://jabber.org/protocol/pubsub">` +
	`<items node="%s/%s">%s</items></event></message>`

type item struct {
	XMLName xml.Name `xml:"item"`
	ID      string   `xml:"id,attr"`
	Entry   entry    `xml:"entry"`
}

// since returns the stanzas that turn an agent's old routes into these, or nothing if they are equal.
func (wanted routes) since(old routes, to *session) (string, error) {
	var out strings.Builder
	for r := range old {
		if _, kept := wanted[r]; !kept {
			fmt.Fprintf(&out, routeStanza, to.agent, r.family, escape(r.instance), `<retract id="`+escape(r.id)+`"/>`)
		}
	}
	for r, paths := range wanted {
		if slices.Equal(paths, old[r]) {
			continue
		}
		e := unicastEntry(paths)
		if r.family == flood {
			e = floodEntry(paths, to)
		}
		update, err := xml.Marshal(item{ID: r.id, Entry: e})
		if err != nil {
			return "", fmt.Errorf("route %s in %s: %w", r.id, r.instance, err)
		}
		fmt.Fprintf(&out, routeStanza, to.agent, r.family, escape(r.instance), update)
	}
	return out.String(), nil
}

// unicastEntry has a next hop for each path. An agent gets its own paths too.
func unicastEntry(paths []*path) entry {
	e := paths[0].entry
	e.NextHops = nil
	for _, p := range paths {
		e.NextHops = append(e.NextHops, p.entry.NextHops...)
	}
	return e
}

// floodEntry tells an agent its own label, and the other's. With three agents it would make a loop.
func floodEntry(paths []*path, to *session) entry {
	e := entry{NLRI: paths[0].entry.NLRI}
	for _, p := range paths {
		if p.from == to {
			e.NLRI.SourceLabel = p.entry.NextHops[0].Label
		} else {
			e.FloodTo = append(e.FloodTo, p.entry.NextHops...)
		}
	}
	return e
}
