package main

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/opencontrail/cni/internal/netconf"
)

var ourKeys = []string{"contrail", "log"}

// network is a config file that calls our plugin, taken apart. We own that
// entry and those of --chain. Others, such as a service mesh, add theirs.
type network struct {
	list    bool
	head    object // cniVersion, name, and a list's other keys
	entries []object
	ours    int
}

// parseNetwork returns nil unless data calls our plugin. It goes by content,
// because Istio writes its list into the .conf before it renames that.
func parseNetwork(data []byte) *network {
	var top object
	if json.Unmarshal(data, &top) != nil || top == nil {
		return nil
	}
	w := &network{list: top["plugins"] != nil, head: top}
	if w.list {
		w.entries = valueOf[[]object](top, "plugins")
		delete(top, "plugins")
	} else {
		w.head, w.entries = object{}, []object{top}
		w.head.take(top, "cniVersion", "name")
		top.take(nil, "cniVersion", "name")
	}
	if w.ours = indexOfType(w.entries, netconf.Type); w.ours < 0 {
		return nil
	}
	return w
}

func indexOfType(entries []object, plugin string) int {
	return slices.IndexFunc(entries, func(e object) bool { return e.text("type") == plugin })
}

func (w *network) entry() object { return w.entries[w.ours] }

// converted reports whether somebody made this list out of our .conf, which
// leaves the .conf's name in our entry.
func (w *network) converted() bool { return w.list && w.entry()["name"] != nil }

// settings returns the members of our entry that install decides.
func (w *network) settings() object {
	settings := object{}
	settings.take(w.entry(), ourKeys...)
	return settings
}

// names lists the names under which this network's pods may have been added.
func (w *network) names() []string { return []string{w.head.text("name"), w.entry().text("name")} }

// others lists the entries that we did not write.
func (w *network) others() []object {
	return slices.Concat(w.entries[:w.ours], slices.DeleteFunc(slices.Clone(w.entries[w.ours+1:]), isChained))
}

func (w *network) equal(other *network) bool {
	return w.list == other.list && w.head.equal(other.head) && slices.EqualFunc(w.entries, other.entries, object.equal)
}

func (w *network) data() []byte {
	top := maps.Clone(w.head)
	if w.list {
		top["plugins"] = encode(w.entries)
	} else {
		maps.Copy(top, w.entry())
	}
	return encode(top)
}

// isChained reports whether an entry is exactly what --chain writes.
func isChained(entry object) bool {
	return equalJSON(encode(entry), encode(chainEntry(entry.text("type"))))
}

// with returns w with want in place of what is ours. The site's entries, from
// a config that we displaced, are not ours even where they look it.
func (w *network) with(want *network, sites []object) *network {
	entry := maps.Clone(w.entry())
	entry.take(want.entry(), ourKeys...)
	capabilities := object{}
	maps.Copy(capabilities, valueOf[object](entry, "capabilities"))
	capabilities.take(valueOf[object](want.entry(), "capabilities"), "ips", "mac", netconf.PortMappings)
	entry["capabilities"] = encode(capabilities)
	if len(capabilities) == 0 {
		delete(entry, "capabilities")
	}

	merged := &network{head: maps.Clone(w.head), ours: w.ours}
	merged.entries = slices.Concat(w.entries[:w.ours], []object{entry}, mergeChain(w.entries[w.ours+1:], want.entries[1:], sites))
	merged.list = want.list || w.converted() || len(merged.entries) > 1 || len(merged.head) > 2

	// A converted list has the name and the version that its maker chose. Pods
	// are known by that name, and the maker's plugin may know no other version.
	if !w.converted() {
		merged.head.take(want.head, "name")
	} else if entry.text("name") != want.head.text("name") {
		merged.head.take(want.head, "name")
		entry.take(want.head, "name")
	}
	if !w.converted() && (!merged.list || allowsLists(want.head.text("cniVersion"))) {
		merged.head.take(want.head, "cniVersion")
	}
	return merged
}

// mergeChain returns the entries that follow ours. Where somebody else has an
// entry for a plugin of the chain, theirs serves, so that it does not run twice.
func mergeChain(have, chain, sites []object) []object {
	var kept, inChain []object
	for _, entry := range have {
		at := indexOfType(chain, entry.text("type"))
		if at >= 0 && len(entry) == 1 {
			entry = chain[at] // the first release marked none of its entries
		}
		if at >= 0 {
			inChain = append(inChain, entry)
		}
		if at >= 0 || !isChained(entry) || slices.ContainsFunc(sites, entry.equal) {
			kept = append(kept, entry)
		}
	}
	if slices.EqualFunc(inChain, chain, func(a, b object) bool { return a.text("type") == b.text("type") }) {
		return kept
	}
	var first []object
	for _, entry := range chain {
		if at := indexOfType(kept, entry.text("type")); at >= 0 {
			entry = kept[at]
			kept = slices.Delete(kept, at, at+1)
		}
		first = append(first, entry)
	}
	return append(first, kept...)
}

// withEntryOf returns w with the site's entry and chain in place of ours.
func (w *network) withEntryOf(site *network) *network {
	entry := maps.Clone(site.entry())
	if !site.list {
		entry.take(site.head, "name")
	}
	rest := mergeChain(w.entries[w.ours+1:], nil, site.entries)
	return &network{true, w.head, slices.Concat(w.entries[:w.ours], []object{entry}, rest), w.ours}
}
