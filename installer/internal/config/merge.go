package config

import (
	"maps"
	"slices"

	"github.com/opencontrail/cni/internal/netconf"
)

// With returns w with our entries replaced by those of want. The result is a .conf if nothing in it needs a
// list.
func (w *Network) With(want *Network) *Network {
	entry := maps.Clone(w.entry())
	entry.take(want.entry(), ourKeys...)
	capabilities := Object{}
	maps.Copy(capabilities, valueOf[Object](entry, "capabilities"))
	capabilities.take(valueOf[Object](want.entry(), "capabilities"), "ips", "mac", netconf.PortMappings)
	entry["capabilities"] = encode(capabilities)
	if len(capabilities) == 0 {
		delete(entry, "capabilities")
	}

	merged := &Network{head: maps.Clone(w.head), ours: w.ours}
	merged.Entries = slices.Concat(w.Entries[:w.ours], []Object{entry}, w.mergeChain(want.Chain))
	merged.IsList = want.IsList || w.converted() || len(merged.Entries) > 1 || len(merged.head) > 2
	merged.Chain = slices.DeleteFunc(slices.Clone(want.Chain), func(e Object) bool { return HasType(w.Others(), e.Type()) })

	// A converted list has the name and the version that its maker chose. Pods
	// are known by that name, and the maker's plugin may know no other version.
	if !w.converted() {
		merged.head.take(want.head, "name")
	} else if entry.Text("name") != want.head.Text("name") {
		merged.head.take(want.head, "name")
		entry.take(want.head, "name")
	}
	if !w.converted() && (!merged.IsList || allowsLists(want.Version())) {
		merged.head.take(want.head, "cniVersion")
	}
	return merged
}

// AsList returns w as a .conflist, with a cniVersion that has lists.
func (w *Network) AsList() *Network {
	list := *w
	list.IsList = true
	list.head = maps.Clone(w.head)
	if !allowsLists(w.Version()) {
		list.head["cniVersion"] = encode(CommonVersion)
	}
	return &list
}

// mergeChain returns the entries that are to follow ours. Where somebody else has an
// entry for a plugin of the chain, theirs serves, so that it does not run twice.
func (w *Network) mergeChain(chain []Object) []Object {
	var kept, inChain []Object
	for _, entry := range w.After() {
		at := indexOfType(chain, entry.Type())
		ours := w.isChained(entry)
		if at >= 0 && ours {
			entry = chain[at]
		}
		if at >= 0 {
			inChain = append(inChain, entry)
		}
		if at >= 0 || !ours {
			kept = append(kept, entry)
		}
	}
	if slices.EqualFunc(inChain, chain, sameType) {
		return kept
	}
	var first []Object
	for _, entry := range chain {
		if at := indexOfType(kept, entry.Type()); at >= 0 {
			entry = kept[at]
			kept = slices.Delete(kept, at, at+1)
		}
		first = append(first, entry)
	}
	return append(first, kept...)
}

// WithEntryOf returns w as a list with the site's entry in place of all of ours.
func (w *Network) WithEntryOf(site *Network) *Network {
	entry := maps.Clone(site.entry())
	if !site.IsList {
		entry.take(site.head, "name")
	}
	entries := slices.Concat(w.Entries[:w.ours], []Object{entry}, w.mergeChain(nil))
	return &Network{IsList: true, Entries: entries, head: w.head, ours: w.ours}
}
