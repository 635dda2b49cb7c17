package contrailsim

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// view selects the parts of an object that a reply holds. Fields are added to
// whatever the groups select.
type view struct {
	own, backRefs, children bool // own: properties and refs
	fields                  []string
	noHrefs                 bool
	who                     caller
}

func newView(who caller, query url.Values) view {
	return view{who: who, fields: commaList(query, "fields"), noHrefs: query.Has("exclude_hrefs")}
}

func commaList(query url.Values, key string) []string {
	return strings.FieldsFunc(query.Get(key), func(r rune) bool { return r == ',' })
}

func (s *Sim) readObject(who caller, o *object, query url.Values) reply {
	if !who.mayRead(o) {
		return who.denied("read", o)
	}
	v := newView(who, query)
	if query.Has("fields") {
		v.own = !s.Release.AtLeast(R51)
	} else {
		v.own = true
		// The flags act by presence, whatever their value.
		v.backRefs = !query.Has("exclude_back_refs")
		v.children = !query.Has("exclude_children")
	}
	return jsonReply(http.StatusOK, map[string]properties{o.kind: v.render(o)})
}

func (s *Sim) listObjects(who caller, kind string, query url.Values) reply {
	found := edges{}
	switch {
	case query.Has("obj_uuids"):
		for _, o := range s.known(commaList(query, "obj_uuids")) {
			found[o] = nil
		}
	case query.Has("back_ref_id"):
		for _, o := range s.known(commaList(query, "back_ref_id")) {
			maps.Copy(found, o.backRefs)
		}
	case query.Has("parent_id"):
		for _, o := range s.known(commaList(query, "parent_id")) {
			maps.Copy(found, o.children)
		}
	default:
		for _, o := range s.store.byID {
			found[o] = nil
		}
	}
	v := newView(who, query)
	v.own = strings.EqualFold(query.Get("detail"), "true")
	items := []any{}
	// The order is unspecified, and a map's is as unkind as any.
	for o := range found {
		switch {
		case o.kind != kind || !who.mayRead(o) || !passesFilters(o, query):
		case v.own:
			items = append(items, map[string]properties{kind: v.render(o)})
		default:
			items = append(items, v.identify(o))
		}
	}
	return jsonReply(http.StatusOK, map[string][]any{kind + "s": items})
}

// passesFilters compares text properties. A filter is NAME==VALUE, and the value may be in JSON's quotes.
func passesFilters(o *object, query url.Values) bool {
	allowed := map[string][]string{}
	for _, filter := range commaList(query, "filters") {
		name, value, _ := strings.Cut(filter, "==")
		allowed[name] = append(allowed[name], strings.Trim(value, `"`))
	}
	for name, values := range allowed {
		if !slices.Contains(values, property[string](o, name)) {
			return false
		}
	}
	return true
}

func (s *Sim) known(ids []string) []*object {
	var list []*object
	for _, id := range ids {
		if o := s.store.byID[id]; o != nil {
			list = append(list, o)
		}
	}
	return list
}

func (v view) identify(o *object) properties {
	out := properties{"uuid": encode(o.id), "fq_name": encode(o.fqName)}
	if !v.noHrefs {
		out["href"] = encode(href(o))
	}
	return out
}

func (v view) render(o *object) properties {
	out := v.identify(o)
	out["name"] = encode(o.name())
	if o.parent != nil {
		out["parent_type"] = encode(o.parent.kind)
		out["parent_uuid"] = encode(o.parent.id)
	}
	if v.own {
		out["perms2"] = encode(permissions{Owner: o.owner, OwnerAccess: fullAccess})
	}
	for name, value := range o.props {
		if v.own || slices.Contains(v.fields, name) {
			out[name] = value
		}
	}
	v.addEdges(out, o.refs, "_refs", v.own)
	v.addEdges(out, o.backRefs, "_back_refs", v.backRefs)
	v.addEdges(out, o.children, childSuffix, v.children)
	return out
}

// childSuffix makes a type's name that of a list of children.
const childSuffix = "s"

func fieldName(kind, suffix string) string { return strings.ReplaceAll(kind, "-", "_") + suffix }

// addEdges leaves out empty lists, but not those that it empties of what the
// caller may not read. It never walks a group that is not wanted: a network's
// back-refs are as many as its pods.
func (v view) addEdges(out properties, e edges, suffix string, all bool) {
	for _, kind := range kinds {
		field := fieldName(kind, suffix)
		if !all && !slices.Contains(v.fields, field) {
			continue
		}
		ends := sorted(e, kind)
		list := []reference{}
		for _, o := range ends {
			if !v.who.mayRead(o) {
				continue
			}
			ref := reference{To: o.fqName, UUID: o.id}
			if suffix != childSuffix {
				ref.Attr = e[o]
			}
			if !v.noHrefs {
				ref.Href = href(o)
			}
			list = append(list, ref)
		}
		if len(ends) > 0 {
			out[field] = encode(list)
		}
	}
}
