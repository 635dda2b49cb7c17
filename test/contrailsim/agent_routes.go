package contrailsim

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
)

const (
	uuidPattern = `([0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12})`
	nilUUID     = "00000000-0000-0000-0000-000000000000"
	noVLAN      = 65535
)

var isUUID = regexp.MustCompile("^" + uuidPattern + "$").MatchString

type agentRoute struct {
	since  Release
	method string
	path   *regexp.Regexp
	handle func(a *Agent, ids []string, body []byte) reply
}

func whole(pattern string) *regexp.Regexp {
	return regexp.MustCompile("^" + strings.ReplaceAll(pattern, "<uuid>", uuidPattern) + "$")
}

// The first route that matches wins.
var agentRoutes = []agentRoute{
	{R32, http.MethodPost, whole("/port"), (*Agent).postPort},
	{R32, http.MethodGet, whole("/port/<uuid>"), (*Agent).getPort},
	{R32, http.MethodDelete, whole("/port/<uuid>"), (*Agent).deletePort},
	{R32, http.MethodPost, whole("/syncports"), (*Agent).syncPorts},
	{R32, http.MethodPost, whole("/gateway"), (*Agent).gateway},
	{R32, http.MethodDelete, whole("/gateway"), (*Agent).gateway},
	{R41, http.MethodPost, whole("/vm"), (*Agent).postVM},
	{R41, http.MethodGet, whole("/vm/<uuid>"), (*Agent).getVM},
	{R41, http.MethodDelete, whole("/vm/<uuid>"), (*Agent).deleteVM},
	{R2008, http.MethodGet, whole("/vm/<uuid>/<uuid>"), (*Agent).getVMPort},
	{R2008, http.MethodGet, whole("/vm-cfg/(.*)"), (*Agent).getConfigByName},
	{R41, http.MethodGet, whole("/vm-cfg/<uuid>"), (*Agent).getConfigByUUID},
	{R51, http.MethodPut, whole("/(?:enable|disable)-port/<uuid>"), (*Agent).switchPort},
}

func (a *Agent) route(req Request) reply {
	for _, route := range agentRoutes {
		if req.Method != route.method || !a.sim.Release.AtLeast(route.since) {
			continue
		}
		if match := route.path.FindStringSubmatch(req.Path); match != nil {
			a.sim.mu.Lock()
			defer a.sim.mu.Unlock()
			return route.handle(a, match[1:], req.Body)
		}
	}
	return agentError(http.StatusNotFound, "Unknown Request")
}

var agentHeader = http.Header{"Content-Type": {"application/json; charset=UTF-8"}}

func agentError(status int, text string) reply {
	return reply{status, agentHeader, string(encode(map[string]string{"error": text}))}
}

func agentReply(v any) reply {
	var indented bytes.Buffer
	_ = json.Indent(&indented, encode(v), "", "    ") // it is JSON
	return reply{http.StatusOK, agentHeader, indented.String()}
}

func agentOK() reply       { return agentReply(struct{}{}) }
func agentNotFound() reply { return agentError(http.StatusNotFound, "{ Not Found }") }

// agentRefuses answers a bad request, which the agent does with 500.
func agentRefuses(err error) reply {
	return agentError(http.StatusInternalServerError, "{ "+err.Error()+" }")
}

// decodeStrict decodes an object that must hold the required keys, spelled
// exactly so, as the agent's case-sensitive parser demands.
func decodeStrict(body []byte, into any, required ...string) error {
	var fields map[string]json.RawMessage
	if json.Unmarshal(body, &fields) != nil {
		return fmt.Errorf("invalid Json string ==> %s", body)
	}
	for _, key := range required {
		if value, ok := fields[key]; !ok || string(value) == "null" {
			return fmt.Errorf("invalid or missing field for <%s>", key)
		}
	}
	return json.Unmarshal(body, into)
}

// asUUID reads an id as the agent does: what is not a uuid becomes the nil one.
func asUUID(text string) string {
	if id := strings.ToLower(text[:min(len(text), len(nilUUID))]); isUUID(id) {
		return id
	}
	return nilUUID
}

// gateway checks only the body's shape: virtual gateways have no effect here.
func (a *Agent) gateway(_ []string, body []byte) reply {
	var gateways []json.RawMessage
	if err := json.Unmarshal(body, &gateways); err != nil {
		return agentRefuses(err)
	}
	for _, gateway := range gateways {
		if err := decodeStrict(gateway, &struct{}{}, "interface", "routing-instance", "subnets", "routes"); err != nil {
			return agentRefuses(err)
		}
	}
	return agentOK()
}

// switchPort checks only the port's type: remote ports carry no traffic here.
func (a *Agent) switchPort(ids []string, _ []byte) reply {
	if post := a.ports[ids[0]]; post == nil || post.Type != typeRemote {
		return agentRefuses(fmt.Errorf("no remote port %s", ids[0]))
	}
	return agentOK()
}
