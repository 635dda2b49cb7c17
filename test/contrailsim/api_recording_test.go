package contrailsim_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// apiExchange is a request to a real config API or Keystone, with its reply.
type apiExchange struct {
	Scenario, Method, Path string
	Request, Body          json.RawMessage
	Status                 int
	Headers                map[string]string
}

// plain undoes the quotes around a body that is not JSON.
func plain(body json.RawMessage) string {
	var text string
	if json.Unmarshal(body, &text) != nil {
		return string(body)
	}
	return text
}

// apiFacts are the parts of an object on which the simulator has to agree.
type apiFacts struct {
	UUID       string
	FQName     []string `json:"fq_name"`
	ParentUUID string   `json:"parent_uuid"`
	Address    string   `json:"instance_ip_address"`
	MACs       struct {
		List []string `json:"mac_address"`
	} `json:"virtual_machine_interface_mac_addresses"`
	Annotations struct {
		Pairs []contrailsim.Annotation `json:"key_value_pair"`
	}
	Networks   []apiRef                     `json:"virtual_network_refs"`
	VMs        []apiRef                     `json:"virtual_machine_refs"`
	VMIs       []apiRef                     `json:"virtual_machine_interface_refs"`
	Groups     []apiRef                     `json:"security_group_refs"`
	Instances  []apiRef                     `json:"routing_instance_refs"`
	IPAMs      []apiRef                     `json:"network_ipam_refs"`
	IPsOfVMI   []apiRef                     `json:"instance_ip_back_refs"`
	VMIsOfVM   []apiRef                     `json:"virtual_machine_interface_back_refs"`
	Flat       struct{ Subnets []apiLevel } `json:"ipam_subnets"`
	Management apiLevel                     `json:"network_ipam_mgmt"`
}

type apiRef struct {
	To   []string
	UUID string
	Attr apiLevel
}

// apiLevel is a subnet, a network's ref to its IPAM, or an IPAM's settings.
type apiLevel struct {
	Subnets []apiLevel `json:"ipam_subnets"`
	Subnet  struct {
		Prefix string `json:"ip_prefix"`
		Bits   int    `json:"ip_prefix_len"`
	}
	Gateway    string                              `json:"default_gateway"`
	DNS        string                              `json:"dns_server_address"`
	DNSMethod  string                              `json:"ipam_dns_method"`
	DNSServer  map[string]map[string][]string      `json:"ipam_dns_server"`
	HostRoutes map[string][]contrailsim.Route      `json:"host_routes"`
	Options    map[string][]contrailsim.DHCPOption `json:"dhcp_option_list"`
}

// factsIn reads one wrapped object, a detailed list, or a bare uuid.
func factsIn(t *testing.T, body string) map[string][]apiFacts {
	t.Helper()
	var fields map[string]json.RawMessage
	if body != "" {
		testbed.Must(t, json.Unmarshal([]byte(body), &fields))
	}
	found := map[string][]apiFacts{}
	for key, value := range fields {
		var one apiFacts
		var list []map[string]apiFacts
		switch value[0] {
		case '"':
			found[key] = []apiFacts{{UUID: plain(value)}}
		case '{':
			testbed.Must(t, json.Unmarshal(value, &one))
			found[key] = []apiFacts{one}
		default:
			testbed.Must(t, json.Unmarshal(value, &list))
			found[key] = nil
			for _, item := range list {
				found[key] = append(found[key], item[strings.TrimSuffix(key, "s")])
			}
		}
	}
	return found
}

// apiReplay sends recorded requests to the simulator, and compares the replies.
type apiReplay struct {
	*client
	exchanges []apiExchange
	ids       map[string]string // the simulator's uuid for one that the real server chose
}

func newAPIReplay(t *testing.T, file string, opts contrailsim.Options) *apiReplay {
	r := &apiReplay{client: start(t, opts), ids: map[string]string{}}
	data, err := os.ReadFile(filepath.Join("testdata", file))
	testbed.Must(t, err)
	for line := range bytes.Lines(data) {
		var e apiExchange
		testbed.Must(t, json.Unmarshal(line, &e))
		r.exchanges = append(r.exchanges, e)
	}
	return r
}

func (r *apiReplay) object(id string) (contrailsim.Object, bool) {
	objects := r.Objects()
	if i := slices.IndexFunc(objects, func(o contrailsim.Object) bool { return o.UUID == id }); i >= 0 {
		return objects[i], true
	}
	return contrailsim.Object{}, false
}

// matchByName pairs the uuids in an exchange with those of the simulator's
// networks, projects and the like that have the same names.
func (r *apiReplay) matchByName(e apiExchange) {
	match := func(name []string, id string) {
		for _, o := range r.Objects() {
			if o.Creator == contrailsim.ByAdmin && o.Name == strings.Join(name, ":") && id != "" && !strings.HasPrefix(id, "00000000") {
				r.ids[id] = o.UUID
			}
		}
	}
	var all []apiFacts
	for _, body := range []json.RawMessage{e.Request, e.Body} {
		var wrapped map[string]apiFacts
		if json.Unmarshal(body, &wrapped) == nil {
			for _, facts := range wrapped {
				all = append(all, facts)
			}
		}
	}
	if e.Status == http.StatusOK {
		for _, list := range factsIn(r.t, plain(e.Body)) {
			all = append(all, list...)
		}
	}
	var query, answer apiFacts
	if e.Path == "/fqname-to-id" && errors.Join(json.Unmarshal(e.Request, &query), json.Unmarshal(e.Body, &answer)) == nil {
		match(query.FQName, answer.UUID)
	}
	for _, facts := range all {
		match(facts.FQName, facts.UUID)
		match(facts.FQName[:max(len(facts.FQName)-1, 0)], facts.ParentUUID)
		for _, ref := range slices.Concat(facts.Networks, facts.Groups, facts.Instances, facts.IPAMs) {
			match(ref.To, ref.UUID)
		}
	}
}

func (r *apiReplay) translate(text string) string {
	for theirs, ours := range r.ids {
		text = strings.NewReplacer(theirs, ours, strings.ReplaceAll(theirs, "-", ""), strings.ReplaceAll(ours, "-", "")).Replace(text)
	}
	return text
}

var (
	hostInURL = regexp.MustCompile(`http://[^/]+`)
	blockerIn = regexp.MustCompile(`^Delete when (\w+) .*/([\w-]+)/([\w-]{36})'`)
)

// play returns the headers of the simulator's reply.
func (r *apiReplay) play(server *contrailsim.Server, e apiExchange) http.Header {
	r.t.Helper()
	req, err := http.NewRequest(e.Method, "http://"+server.Addr()+r.translate(e.Path), strings.NewReader(r.translate(plain(e.Request))))
	testbed.Must(r.t, err)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("X-Auth-Token", r.token)
	resp, err := r.http.Do(req)
	testbed.Must(r.t, err)
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)

	// The server names what it makes, unless the request does.
	var asked map[string]apiFacts
	if e.Status == http.StatusOK && resp.StatusCode == e.Status && json.Unmarshal(e.Request, &asked) == nil {
		for kind, facts := range asked {
			if facts.UUID == "" {
				r.ids[factsIn(r.t, string(e.Body))[kind][0].UUID] = factsIn(r.t, string(data))[kind][0].UUID
			}
		}
	}
	what := fmt.Sprintf("%s: %s %s", e.Scenario, e.Method, e.Path)
	want, got := r.translate(plain(e.Body)), string(data)
	cutOff := want == "" && e.Headers["Content-Length"] != "" && e.Headers["Content-Length"] != "0"
	switch contentType := e.Headers["Content-Type"]; {
	case resp.StatusCode != e.Status || (err != nil) != cutOff:
		r.t.Errorf("%s: got %d %s (%v), want %d %s", what, resp.StatusCode, got, err, e.Status, want)
	case want != "" && resp.Header.Get("Content-Type") != contentType:
		r.t.Errorf("%s: got the type %s, want %s", what, resp.Header.Get("Content-Type"), contentType)
	case e.Status == http.StatusOK:
		if diff := cmp.Diff(factsIn(r.t, want), factsIn(r.t, got), anyOrder...); diff != "" {
			r.t.Errorf("%s (-real +simulated):\n%s", what, diff)
		}
	case contentType != "application/json" && gist(want) != gist(got):
		r.t.Errorf("%s: got %q, want %q", what, got, want)
	}
	return resp.Header
}

var anyOrder = []cmp.Option{
	cmpopts.EquateComparable(contrailsim.Route{}),
	cmpopts.SortSlices(func(a, b apiFacts) bool { return a.UUID < b.UUID }),
	cmpopts.SortSlices(func(a, b apiRef) bool { return a.UUID < b.UUID }),
	cmpopts.SortSlices(func(a, b contrailsim.Annotation) bool { return a.Key < b.Key }),
}

// gist is an error's text, less host names, line breaks, dumps and the markup of a page.
func gist(text string) string {
	if _, title, isPage := strings.Cut(text, "<title>"); isPage {
		text, _, _ = strings.Cut(title, "</title>")
	}
	if dump, _, ok := strings.Cut(text, "in resource create"); ok {
		text = dump
	}
	return strings.Join(strings.Fields(hostInURL.ReplaceAllString(text, "")), " ")
}

// playAll replays every exchange that prepare, which runs before each, returns true for.
func (r *apiReplay) playAll(prepare func(apiExchange) bool) {
	for _, e := range r.exchanges {
		r.matchByName(e)
		if prepare(e) {
			r.play(r.API, e)
		}
	}
}

// ensure makes a VM, or a VMI in the project demo, whose create the recording leaves out.
func (r *apiReplay) ensure(kind, id, name, network string) {
	r.t.Helper()
	if _, exists := r.object(id); exists {
		return
	}
	fields := fmt.Sprintf(`"fq_name": [%q]`, name)
	if kind == "virtual-machine-interface" {
		fields = fmt.Sprintf(`"parent_type": "project", "fq_name": ["default-domain", "demo", %q]`, name)
	}
	if kind != "virtual-machine" {
		fields += fmt.Sprintf(`, "virtual_network_refs": [{"to": ["default-domain", "demo", %q]}]`, network)
	}
	r.api("POST /"+kind+"s", fmt.Sprintf(`{%q: {"uuid": %q, %s}}`, kind, id, fields), "200")
}

// ensureTargets makes the plugin's objects to which a create refers.
func (r *apiReplay) ensureTargets(e apiExchange) {
	var asked map[string]apiFacts
	_ = json.Unmarshal(e.Request, &asked) // not every request is a create
	for _, facts := range asked {
		for kind, refs := range map[string][]apiRef{"virtual-machine": facts.VMs, "virtual-machine-interface": facts.VMIs} {
			for _, ref := range refs {
				if name := ref.To[len(ref.To)-1]; strings.HasPrefix(name, "cni-") {
					r.ensure(kind, ref.UUID, name, facts.Networks[0].To[2])
				}
			}
		}
	}
}

// ensureBlocked makes the object of a refused delete, and what stood in its way.
func (r *apiReplay) ensureBlocked(e apiExchange, network string) {
	blocker := blockerIn.FindStringSubmatch(plain(e.Body))
	if blocker == nil {
		return
	}
	kind, id, _ := strings.Cut(e.Path[1:], "/")
	r.ensure(kind, id, "cni-"+id, network)
	add := r.AddReferrer
	if blocker[1] == "children" {
		add = r.AddChild
	}
	var err error
	r.ids[blocker[3]], err = add(blocker[2], id)
	testbed.Must(r.t, err)
}
