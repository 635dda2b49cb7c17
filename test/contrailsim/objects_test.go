package contrailsim_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// leftOut gives the reason for each property in which the simulator may differ
// from the recording. A key is a pattern for "type.path".
var leftOut = map[string]string{
	`[\w-]+\.id_perms\.`:                                        "times, and permissions older than RBAC; the stand-in control node adds what the agent needs",
	`.*\.(parent_)?href$`:                                       "they name the server, and no client may follow them",
	`[\w-]+\.tag_refs`:                                          "tags serve firewall policy, which is not simulated",
	`virtual-machine\.annotations\.labels$`:                     "a simulated pod has no labels",
	`project\.application_policy_set_refs`:                      "firewall policy is not simulated",
	`virtual-network\.network_policy_refs`:                      "they join the pod network to the service network and the fabric, which are not simulated",
	`virtual-network\.perms2\.share`:                            "each namespace's project may read the pod network; Sim.Share can only grant reading and linking together",
	`routing-instance\.(route_target|routing_instance)_refs`:    "they steer routes between nodes and networks, and there is one node",
	`routing-instance\.routing_instance_(has_pnf|fabric_snat)$`: "service chains and the fabric are not simulated",
	`access-control-list\.access_control_list_hash$`:            "the schema transformer's private checksum",
	`access-control-list\.perms2\.owner$`:                       "the real ones differ among themselves, by whether they were made before the group's chown",
}

// chosen matches the paths of values that a server picks, of which only the form counts.
var chosen = regexp.MustCompile(`security_group_id$`)

var uuidInText = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// configObject is an object of any type, as the config API renders it.
type configObject struct {
	kind   string
	fields map[string]any
}

func decodeObject(t *testing.T, data []byte) configObject {
	t.Helper()
	var wrapped map[string]map[string]any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	testbed.Must(t, decoder.Decode(&wrapped))
	for kind, fields := range wrapped {
		return configObject{kind, fields}
	}
	t.Fatalf("no object in %s", data)
	return configObject{}
}

// title is the type and the name, without the uuid that some names hold.
func (o configObject) title() string {
	return uuidInText.ReplaceAllString(fmt.Sprint(o.kind, " ", o.fields["fq_name"]), "UUID")
}

// cluster holds objects by uuid.
type cluster map[string]configObject

func (c cluster) add(o configObject) { c[fmt.Sprint(o.fields["uuid"])] = o }

func (c cluster) find(title string) (configObject, bool) {
	for _, o := range c {
		if o.title() == title {
			return o, true
		}
	}
	return configObject{}, false
}

// properties lists an object's properties and refs by path. A null and an empty
// list count as absent, and a uuid stands for the object that has it. Children
// and back-refs are other objects' properties.
func (c cluster) properties(o configObject) map[string]string {
	found := map[string]string{}
	for name, value := range o.fields {
		if !strings.HasSuffix(name, "_back_refs") && !isListOfChildren(value) {
			c.flatten(o.kind+"."+name, value, found)
		}
	}
	return found
}

func isListOfChildren(value any) bool {
	list, _ := value.([]any)
	if len(list) == 0 {
		return false
	}
	first, _ := list[0].(map[string]any)
	_, isRef := first["attr"]
	return first["to"] != nil && !isRef
}

func (c cluster) flatten(path string, value any, found map[string]string) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		if key, isAnnotation := value["key"].(string); isAnnotation {
			owner, _, _ := strings.Cut(path, ".key_value_pair")
			c.flatten(owner+"."+key, value["value"], found)
			return
		}
		for name, field := range value {
			c.flatten(path+"."+name, field, found)
		}
	case []any:
		for i, item := range value {
			c.flatten(fmt.Sprintf("%s[%d]", path, i), item, found)
		}
	case string:
		if target, known := c[value]; known {
			found[path] = "the uuid of " + target.title()
		} else {
			found[path] = fmt.Sprintf("%q", uuidInText.ReplaceAllString(value, "UUID"))
		}
	default:
		found[path] = fmt.Sprint(value)
		if chosen.MatchString(path) {
			found[path] = fmt.Sprintf("a number of %d digits", len(found[path]))
		}
	}
}

func recordedCluster(t *testing.T) cluster {
	data, err := os.ReadFile("testdata/objects.jsonl")
	testbed.Must(t, err)
	all := cluster{}
	for line := range bytes.Lines(data) {
		all.add(decodeObject(t, line))
	}
	return all
}

func (c *client) cluster() cluster {
	all := cluster{}
	for _, o := range c.Objects() {
		answer, _ := c.do(c.API, "GET /"+o.Type+"/"+o.UUID, "")
		all.add(decodeObject(c.t, []byte(strings.TrimPrefix(answer, "200 OK "))))
	}
	return all
}

// assertAlike compares two objects, and returns the patterns of leftOut that it needed.
func assertAlike(t *testing.T, title string, recorded, simulated map[string]string) (needed []string) {
	t.Helper()
	paths := maps.Clone(recorded)
	maps.Copy(paths, simulated)
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		if recorded[path] == simulated[path] {
			continue
		}
		pattern := excuseFor(path)
		if pattern == "" {
			t.Errorf("%s: %s: recorded <%s>, simulated <%s>", title, path, recorded[path], simulated[path])
		}
		needed = append(needed, pattern)
	}
	return needed
}

func excuseFor(path string) string {
	for _, pattern := range slices.Sorted(maps.Keys(leftOut)) {
		if regexp.MustCompile("^" + pattern).MatchString(path) {
			return pattern
		}
	}
	return ""
}

func TestTheManagersObjectsAreAsRecorded(t *testing.T) {
	network := contrailsim.PodNetwork(contrailsim.R2008)
	network.Name, network.IPAM = "default-domain:k8s-default:k8s-default-pod-network", "k8s-pod-ipam"
	c := start(t, contrailsim.Options{Networks: []contrailsim.Network{network}})
	c.pod(contrailsim.Pod{
		Namespace: "demo", Name: "web-1",
		Interfaces: []contrailsim.Interface{{VMI: "31020c20-03f4-11f2-bb88-af450f41d2be"}},
	})
	recorded, simulated := recordedCluster(t), c.cluster()

	var kinds, needed []string
	for _, o := range simulated {
		// No manager makes the first two. The recorded projects are older than their
		// server's default groups, which TestTheDefaultGroupIsAsRecorded covers.
		if o.kind == "domain" || o.kind == "virtual-router" || slices.Contains(o.fields["fq_name"].([]any), "default") {
			continue
		}
		kinds = append(kinds, o.kind)
		original, found := recorded.find(o.title())
		if !found {
			t.Errorf("the real cluster has no %s", o.title())
			continue
		}
		needed = append(needed, assertAlike(t, o.title(), recorded.properties(original), simulated.properties(o))...)
	}
	slices.Sort(kinds)
	testbed.AssertSame(t, "the objects that were compared", []string{
		"access-control-list", "access-control-list", "instance-ip", "network-ipam", "project", "project",
		"routing-instance", "security-group", "virtual-machine", "virtual-machine-interface", "virtual-network",
	}, kinds)
	for pattern := range leftOut {
		if !slices.Contains(needed, pattern) {
			t.Errorf("nothing differs in %s any more: drop it from leftOut", pattern)
		}
	}
}

// recordedReply returns the reply to the first exchange with this note and method.
func recordedReply(t *testing.T, file, note, method string) json.RawMessage {
	t.Helper()
	data, err := os.ReadFile("testdata/" + file)
	testbed.Must(t, err)
	for line := range bytes.Lines(data) {
		var exchange struct {
			Note, Method string
			Response     json.RawMessage
		}
		testbed.Must(t, json.Unmarshal(line, &exchange))
		if exchange.Note == note && exchange.Method == method {
			return exchange.Response
		}
	}
	t.Fatalf("%s has no %s for %q", file, method, note)
	return nil
}

// assertHasTwin compares a recorded object with the simulator's of the same name.
// Only the simulator has the objects around it, so all uuids count as alike.
func (c *client) assertHasTwin(recorded configObject, ignore ...string) {
	c.t.Helper()
	twin, found := c.cluster().find(recorded.title())
	if !found {
		c.t.Fatalf("the simulator has no %s", recorded.title())
	}
	for _, name := range ignore {
		delete(recorded.fields, name)
		delete(twin.fields, name)
	}
	assertAlike(c.t, recorded.title(), cluster{}.properties(recorded), cluster{}.properties(twin))
}

func TestTheDefaultGroupIsAsRecorded(t *testing.T) {
	var list map[string][]json.RawMessage
	testbed.Must(t, json.Unmarshal(recordedReply(t, "config-security-groups.jsonl", "the server made its default group", "GET"), &list))
	c := start(t, contrailsim.Options{})
	c.AddProject("shop")
	c.assertHasTwin(decodeObject(t, list["security-groups"][0]))

	const lookup = `{"type": "security-group", "fq_name": ["default-domain", %q, "default"]}`
	c.api("POST /fqname-to-id", fmt.Sprintf(lookup, "default-project"), "404")
	testbed.Must(t, c.RemoveSecurityGroup("default-domain:shop:default"))
	c.AddProject("shop")
	c.api("POST /fqname-to-id", fmt.Sprintf(lookup, "shop"), "404")
	c.api("GET /access-control-lists", "", "200", "!shop")
}

func TestAForeignPortIsAsRecorded(t *testing.T) {
	const tenant = "default-domain:later:tenant"
	c := start(t, contrailsim.Options{Networks: []contrailsim.Network{{Name: tenant, Subnets: contrailsim.Subnets("10.9.0.0/24")}}})
	foreign, err := c.AddForeignVM("later", "p1", tenant)
	testbed.Must(t, err)
	recorded := decodeObject(t, recordedReply(t, "config-name-clash.jsonl", "pod later/p1 with its UID", "GET"))
	// The MAC follows from a random uuid, and the recorded project was made with no Keystone to own it.
	c.assertHasTwin(recorded, "virtual_machine_interface_mac_addresses", "perms2")
	c.api("GET /virtual-machine/"+foreign.VM, "", "200", `"fq_name":["`+foreign.VM+`"]`, "!annotations")
}

func TestANetworkNamesPortSecurityOnlyWhenItIsOff(t *testing.T) {
	c := start(t, contrailsim.Options{})
	c.api("GET /virtual-networks?detail=true", "", "200", "!port_security_enabled")
	id, err := c.AddNetwork(contrailsim.Network{Name: "open", NoPortSecurity: true})
	testbed.Must(t, err)
	c.api("GET /virtual-network/"+id, "", "200", `"port_security_enabled":false`)
}
