package contrailsim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

const apiBodyLimit = 1_024_000

// apiError is a bare message labelled as HTML, or for rarer codes a whole page.
func apiError(status int, format string, args ...any) reply {
	text := fmt.Sprintf(format, args...)
	if !slices.Contains([]int{400, 403, 404, 409, 500, 503}, status) {
		text = fmt.Sprintf("<!DOCTYPE html>\n<html>\n<head><title>Error: %d %s</title></head>\n<body>\n<pre>%s</pre>\n</body>\n</html>\n",
			status, http.StatusText(status), html.EscapeString(text))
	}
	return reply{status, http.Header{"Content-Type": {"text/html; charset=UTF-8"}}, text}
}

// apiCrash is the answer to a request on which the real server raises an exception.
func apiCrash() reply { return apiError(http.StatusInternalServerError, "Internal Server Error") }

func pythonList(items []string) string { return "['" + strings.Join(items, "', '") + "']" }

func (s *Sim) serveAPI(req Request) reply {
	who, known := s.Keystone.identify(req.Header.Get("X-Auth-Token"))
	switch {
	case req.Method == http.MethodGet && req.Path == "/":
		return jsonReply(http.StatusOK, map[string]string{"href": "http://" + req.Local})
	case !known:
		return keystoneError(http.StatusUnauthorized)
	case !who.isAdmin() && who.rules == nil:
		return reply{status: http.StatusForbidden, header: http.Header{"Content-Length": {"21"}}}
	case len(req.Body) > apiBodyLimit:
		return apiError(http.StatusRequestEntityTooLarge, "Request too large")
	case req.Method == http.MethodPost && !strings.HasPrefix(req.Header.Get("Content-Type"), "application/json"):
		return apiCrash()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	who.owner = s.ownerOf(who.Project)
	return s.routeAPI(who, req)
}

func (s *Sim) routeAPI(who caller, req Request) reply {
	query, _ := url.ParseQuery(req.Query)
	kind, id, hasID := strings.Cut(strings.TrimPrefix(req.Path, "/"), "/")
	if !hasID {
		kind = strings.TrimSuffix(kind, "s")
	}
	isPost := req.Method == http.MethodPost
	switch {
	case isPost && req.Path == "/fqname-to-id": // the default rules open it to all
		return s.nameToID(who, req.Body)
	case req.Method == http.MethodGet && req.Path == "/obj-perms":
		return s.serveObjPerms(who, req)
	case !slices.Contains(kinds, kind) && req.Path != "/ref-update":
		return apiError(http.StatusNotFound, "Not found: '%s'", req.Path)
	}
	if refused := who.checkRule(req.Method, kind); refused != nil {
		return *refused
	}
	switch {
	case isPost && req.Path == "/ref-update":
		return s.updateRef(who, req.Body)
	case isPost && !hasID:
		return s.createObject(who, kind, req.Body)
	case req.Method == http.MethodGet && !hasID:
		return s.listObjects(who, kind, query)
	}
	switch o := s.store.byID[id]; {
	case o == nil && req.Method == http.MethodDelete:
		return apiError(http.StatusNotFound, "ID %s does not exist", id)
	case o == nil:
		return unknownID(id)
	case o.kind != kind:
		return apiError(http.StatusNotFound, "No %s object found for id %s", kind, id)
	case req.Method == http.MethodGet:
		return s.readObject(who, o, query)
	case req.Method == http.MethodDelete:
		return s.deleteObject(who, o)
	case req.Method == http.MethodPut && kind == kindFloatingIP:
		return s.updateFloatingIP(who, o, req.Body)
	}
	return apiError(http.StatusMethodNotAllowed, "The simulator does not serve %s", req.Method)
}

func unknownID(id string) reply { return apiError(http.StatusNotFound, "Unknown id: %s", id) }

func (s *Sim) nameToID(who caller, body []byte) reply {
	var req struct {
		Type   string   `json:"type"`
		FQName []string `json:"fq_name"`
	}
	if json.Unmarshal(body, &req) != nil {
		return apiCrash()
	}
	kind := strings.ReplaceAll(req.Type, "_", "-")
	o := s.store.find(kind, req.FQName...)
	switch {
	case !slices.Contains(kinds, kind):
		return apiError(http.StatusNotFound, "Resource type '%s' not found", req.Type)
	case o == nil:
		return apiError(http.StatusNotFound, "Name %s not found", pythonList(req.FQName))
	case !who.mayRead(o):
		return who.denied("read", o)
	}
	return jsonReply(http.StatusOK, map[string]string{"uuid": o.id})
}

func (s *Sim) updateRef(who caller, body []byte) reply {
	var req struct {
		Type      string          `json:"type"`
		UUID      string          `json:"uuid"`
		Operation string          `json:"operation"`
		RefType   string          `json:"ref-type"`
		RefUUID   string          `json:"ref-uuid"`
		RefName   []string        `json:"ref-fq-name"`
		Attr      json.RawMessage `json:"attr"`
	}
	if json.Unmarshal(body, &req) != nil {
		return apiCrash()
	}
	if req.Type == "" || req.UUID == "" || req.RefType == "" || req.RefUUID == "" && req.RefName == nil {
		return apiError(http.StatusBadRequest, "Bad Request: type, uuid, ref-type or ref-uuid is missing")
	}
	if req.Operation != "ADD" && req.Operation != "DELETE" {
		return apiError(http.StatusBadRequest, "Bad Request: operation should be add or delete: %s", req.Operation)
	}
	from := s.store.get(req.Type, req.UUID)
	to := cmp.Or(s.store.get(req.RefType, req.RefUUID), s.store.find(req.RefType, req.RefName...))
	switch {
	case from == nil:
		return unknownID(req.UUID)
	case req.Operation == "ADD" && to == nil:
		return unknownID(req.RefUUID)
	case !who.mayWrite(from):
		return who.denied("write", from)
	case to != nil && !who.mayLink(to):
		return who.denied("link", to)
	case req.Operation == "ADD":
		s.store.link(from, to, req.Attr)
	case to != nil:
		s.store.unlink(from, to)
	}
	return jsonReply(http.StatusOK, map[string]string{"uuid": from.id})
}

func (s *Sim) deleteObject(who caller, o *object) reply {
	switch {
	// Ownership is checked on the parent, so a VM or an instance-ip has no such guard.
	case o.parent != nil && !who.mayWrite(o.parent):
		return who.denied("write", o.parent)
	case len(o.children) > len(sorted(o.children, kindACL)): // ACLs go with their group
		return apiError(http.StatusConflict, "Delete when children still present: %s", hrefs(o.children))
	case len(o.backRefs) > 0:
		return apiError(http.StatusConflict, "Delete when resource still referred: %s", hrefs(o.backRefs))
	}
	s.store.remove(o)
	return reply{status: http.StatusOK}
}

// href names a host that no client can reach, as a real server's often does.
func href(o *object) string { return "http://config.invalid:8082/" + o.kind + "/" + o.id }

// hrefs lists the objects of only one kind, as a 409 does.
func hrefs(e edges) string {
	var list []string
	for _, o := range sorted(e, sorted(e, "")[0].kind) {
		list = append(list, href(o))
	}
	return pythonList(list)
}
