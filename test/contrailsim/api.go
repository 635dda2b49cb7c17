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
	switch {
	case req.Method == http.MethodGet && req.Path == "/":
		return jsonReply(http.StatusOK, map[string]string{"href": "http://" + req.Local})
	case s.Keystone != nil && !s.Keystone.accepts(req.Header.Get("X-Auth-Token")):
		return reply{status: http.StatusUnauthorized, body: "Authentication required"}
	case len(req.Body) > apiBodyLimit:
		return apiError(http.StatusRequestEntityTooLarge, "Request too large")
	case req.Method == http.MethodPost && !strings.HasPrefix(req.Header.Get("Content-Type"), "application/json"):
		return apiCrash()
	}
	query, _ := url.ParseQuery(req.Query)
	kind, id, hasID := strings.Cut(strings.TrimPrefix(req.Path, "/"), "/")
	singular, plural := strings.CutSuffix(kind, "s")
	isCollection := !hasID && plural && slices.Contains(kinds, singular)

	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case req.Method == http.MethodPost && req.Path == "/fqname-to-id":
		return s.nameToID(req.Body)
	case req.Method == http.MethodPost && req.Path == "/ref-update":
		return s.updateRef(req.Body)
	case req.Method == http.MethodPost && isCollection:
		return s.createObject(singular, req.Body)
	case req.Method == http.MethodGet && isCollection:
		return s.listObjects(singular, query)
	}
	o := s.store.get(kind, id)
	switch {
	case o == nil:
		return apiError(http.StatusNotFound, "No %s object found for id %s", kind, id)
	case req.Method == http.MethodGet:
		return s.readObject(o, query)
	case req.Method == http.MethodDelete:
		return s.deleteObject(o)
	}
	return apiError(http.StatusMethodNotAllowed, "The simulator does not serve %s", req.Method)
}

func (s *Sim) nameToID(body []byte) reply {
	var req struct {
		Type   string   `json:"type"`
		FQName []string `json:"fq_name"`
	}
	if json.Unmarshal(body, &req) != nil {
		return apiCrash()
	}
	o := s.store.find(strings.ReplaceAll(req.Type, "_", "-"), req.FQName...)
	if o == nil {
		return apiError(http.StatusNotFound, "Name %s not found", pythonList(req.FQName))
	}
	return jsonReply(http.StatusOK, map[string]string{"uuid": o.id})
}

func (s *Sim) updateRef(body []byte) reply {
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
	if req.Type == "" || req.UUID == "" || req.RefType == "" || req.RefUUID == "" && req.RefName == nil ||
		req.Operation != "ADD" && req.Operation != "DELETE" {
		return apiError(http.StatusBadRequest, "Bad Request: type, uuid, ref-type, ref-uuid or operation is missing or wrong")
	}
	from := s.store.get(req.Type, req.UUID)
	to := cmp.Or(s.store.get(req.RefType, req.RefUUID), s.store.find(req.RefType, req.RefName...))
	switch {
	case from == nil:
		return apiError(http.StatusNotFound, "Object Not Found: %s", req.UUID)
	case req.Operation == "ADD" && to == nil:
		return apiError(http.StatusNotFound, "Object Not Found: %s", req.RefUUID)
	case req.Operation == "ADD":
		s.store.link(from, to, req.Attr)
	case to != nil:
		s.store.unlink(from, to)
	}
	return jsonReply(http.StatusOK, map[string]string{"uuid": from.id})
}

func (s *Sim) deleteObject(o *object) reply {
	switch {
	case len(o.children) > 0:
		return apiError(http.StatusConflict, "Delete when children still present: %s", hrefs(o.children))
	case len(o.backRefs) > 0:
		return apiError(http.StatusConflict, "Delete when resource still referred: %s", hrefs(o.backRefs))
	}
	s.store.remove(o)
	return reply{status: http.StatusOK}
}

// href names a host that no client can reach, as a real server's often does.
func href(o *object) string { return "http://config.invalid:8082/" + o.kind + "/" + o.id }

func hrefs(e edges) string {
	var list []string
	for _, o := range sorted(e, "") {
		list = append(list, href(o))
	}
	return pythonList(list)
}
