package contrailsim_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vishvananda/netlink"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// agentExchange is a request to a real agent, and its reply.
type agentExchange struct{ Scenario, Method, Path, Request, Status, Type, Body string }

// recordedPod makes a pod with the ids that it had in the recording.
func recordedPod(c *client, name, uid string, vmiNetworkPairs ...string) contrailsim.Pod {
	pod := contrailsim.Pod{Namespace: "demo", Name: name, UID: uid}
	for pair := range slices.Chunk(vmiNetworkPairs, 2) {
		pod.Interfaces = append(pod.Interfaces, contrailsim.Interface{VMI: pair[0], Network: pair[1]})
	}
	pod, _ = c.pod(pod)
	return pod
}

func (c *client) plug(pod contrailsim.Pod) {
	for i := range pod.Interfaces {
		one := pod
		one.Interfaces = pod.Interfaces[i:]
		c.agent("POST /port", portBody(one, fmt.Sprint("tap", i), 1), "200")
	}
}

// scenes bring about what the recording took for granted, before a scenario's first exchange.
func scenes(c *client) map[string]func() {
	const webUID = "59a7281c-70e7-4d88-8dbe-47919fe98f37"
	return map[string]func(){
		"wedge": func() {
			c.plug(recordedPod(c, "w", "282675a9-2075-4880-a007-d479e781a123", "7509d36f-1785-4c5d-8e53-ca13b600eb62", "four"))
			c.Agent.SetTiming(contrailsim.Timing{Linger: time.Hour})
		},
		"two interfaces, dual stack": func() {
			c.Agent.SetTiming(contrailsim.Timing{}) // from here on, the recording waited after each DELETE
			c.plug(recordedPod(c, "m1", "2b2aff21-e273-4d07-8916-b1e64de17c4d",
				"c19e3c46-393f-4987-982c-3833ca81c081", "dual", "3dec395d-340b-4ff7-a1c0-aab1799c5f4f", "dual"))
		},
		"IPv6 only": func() {
			c.plug(recordedPod(c, "six", "51ea9ef2-1760-43ae-b6cb-e0f6de82ffb9", "be0800bf-410b-4998-a36f-98bfc2163eef", "six"))
		},
		"no routing instance: 200 although inactive": func() {
			pod := recordedPod(c, "lost", "f0279351-afa1-47ff-844a-394c514f18b0", "e6289d7b-fc52-43fa-9ba7-6694ccac2e9d", "four")
			c.plug(pod)
			c.RemoveRoutingInstance(pod.Interfaces[0].VMI)
		},
		"config present, not posted": func() {
			recordedPod(c, "web", webUID, "ad4e1a50-a340-4f19-b779-02f8132dacf8", "four")
			recordedPod(c, "db", "30da4ff8-7596-4f72-8ce7-8bb07c25acf4", "4830d385-288b-4261-93a5-0a954150ebad", "four")
		},
		"config removed under a port": func() { c.RemovePod(webUID) },
		"restarted, no control node": func() {
			c.plug(recordedPod(c, "a", "bf4a5160-bfcf-4d9f-8d07-7c46308e06a7", "0349addc-fef4-42db-82b2-761ec3a637a3", "four"))
			c.Agent.SetControlNode(false)
			testbed.Must(c.t, c.Agent.Restart())
		},
	}
}

func TestAgentAnswersAsRecorded(t *testing.T) {
	t.Parallel()
	testbed.Isolate(t, func() { // so that nobody takes the agent's port while it restarts
		c := start(t, contrailsim.Options{Networks: []contrailsim.Network{
			{Name: "four", Subnets: contrailsim.Subnets("10.32.0.0/12")},
			{Name: "dual", Subnets: contrailsim.Subnets("10.64.0.0/16", "fd64::/64"), DualStackPods: true},
			{Name: "six", Subnets: contrailsim.Subnets("fd20::/64")},
		}})
		data, err := os.ReadFile("testdata/agent.jsonl")
		testbed.Must(t, err)
		probe, _ := c.pod(contrailsim.Pod{Name: "probe"})
		data = bytes.ReplaceAll(data, []byte("4cc334d8-32d1-46d5-b8bd-74abf2f481e6"), []byte(probe.Interfaces[0].NetworkID))
		pending, lastPost := scenes(c), ""
		for line := range bytes.Lines(data) {
			var want agentExchange
			testbed.Must(t, json.Unmarshal(line, &want))
			if scene := pending[want.Scenario]; scene != nil {
				delete(pending, want.Scenario)
				scene()
			}
			if want.Method == "POST" {
				lastPost = want.Request
			}
			posted := lastPost
			if strings.HasPrefix(want.Path, "/vm-cfg/") { // which tells only of the config
				posted = ""
			}
			answer, header := c.do(c.Agent.Server, want.Method+" "+want.Path, want.Request)
			status, body := answer[:len("200 OK")], answer[len("200 OK "):]
			what := fmt.Sprintf("%s: %s %s", want.Scenario, want.Method, want.Path)
			testbed.AssertSame(t, what, []string{want.Status, want.Type}, []string{status, header.Get("Content-Type")})
			if status != "500 OK" { // whose texts are for people
				testbed.AssertSame(t, what, essence(t, want.Body, want.Body, posted), essence(t, body, want.Body, posted))
			}
		}
		testbed.AssertSame(t, "scenes that the recording lacks", nil, slices.Collect(maps.Keys(pending)))
	})
}

// essence lists a reply's fields. Where the simulator picks its own value, such
// as an address, only the kind of value counts, unless the recorded one was posted.
func essence(t *testing.T, body, recorded, posted string) []string {
	t.Helper()
	objects := func(text string) (list []map[string]json.RawMessage) {
		testbed.Must(t, json.Unmarshal([]byte("["+strings.Trim(text, "[]")+"]"), &list))
		return list
	}
	own := regexp.MustCompile(`address|gateway|dns-server|plen|vn-id|vn-name|system-name|time|annotations`)
	fields := []string{body[:1]}
	for i, object := range objects(body) {
		for _, key := range slices.Sorted(maps.Keys(object)) {
			value := string(object[key])
			if was := objects(recorded); own.MatchString(key) && (i >= len(was) || key == "vn-id" || !strings.Contains(posted, fmt.Sprintf("%q: %s", key, was[i][key]))) {
				value = strings.Trim(value[:1], "0123456789")
			}
			fields = append(fields, key+"="+value)
		}
	}
	return fields
}

func TestIntrospectAnswersAsRecorded(t *testing.T) {
	t.Parallel()
	testbed.Isolate(t, func() {
		c := start(t, contrailsim.Options{Timing: contrailsim.Timing{Linger: time.Hour}})
		pod, vmi := c.pod(web)
		post := strings.Replace(portBody(pod, "tap0", 1), "0.0.0.0", pod.Interfaces[0].Addresses[0].Prefix.Addr().String(), 1)
		assertLooks := func(recording string) {
			t.Helper()
			c.assertPage("/Snh_ItfReq?uuid="+vmi, "interface-"+recording+".xml", activityFields...)
		}
		veth := &netlink.Veth{LinkAttrs: netlink.NewLinkAttrs(), PeerName: "peer0"}
		veth.Name, veth.Flags = "tap0", net.FlagUp
		testbed.Must(t, netlink.LinkAdd(veth))
		c.agent("POST /port", post, "200")
		assertLooks("inactive")
		testbed.Must(t, netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: "peer0"}}))
		assertLooks("active")
		c.agent("DELETE /port/"+vmi, "", "200")
		c.agent("POST /port", post, "200")
		assertLooks("wedged")
	})
}

func TestNodeStatusAnswersAsRecorded(t *testing.T) {
	c := start(t, contrailsim.Options{})
	status := regexp.MustCompile(`<status [^>]*(>[^<]*</status>)`)
	for recording, connected := range map[string]bool{"up": true, "down": false} {
		want, err := os.ReadFile("testdata/status-" + recording + ".xml")
		testbed.Must(t, err)
		c.Agent.SetControlNode(connected)
		c.expect(c.Agent.Introspect, "GET /Snh_SandeshUVECacheReq?x=NodeStatus", "", "200", string(status.FindSubmatch(want)[1]))
	}
}

func TestAgentLeavesSomeRequestsUnanswered(t *testing.T) {
	c := start(t, contrailsim.Options{})
	const request = "GET / HTTP/1.1\r\nHost: agent\r\n\r\n"
	for sent, want := range map[string]int{request + request: 1, "nonsense\r\n\r\n": 0} {
		conn, err := net.Dial("tcp", c.Agent.Addr())
		testbed.Must(t, err)
		_, err = io.WriteString(conn, sent)
		testbed.Must(t, err)
		testbed.Must(t, conn.(*net.TCPConn).CloseWrite())
		replies, err := io.ReadAll(conn)
		testbed.Must(t, err)
		testbed.AssertSame(t, fmt.Sprintf("replies to %q", sent), want, bytes.Count(replies, []byte("HTTP/1.1")))
		conn.Close()
	}
}

func TestVMsAreListedAsRecorded(t *testing.T) {
	recorded, err := os.ReadFile("testdata/vm-by-name.xml")
	testbed.Must(t, err)
	c := start(t, contrailsim.Options{})
	c.pod(contrailsim.Pod{Namespace: "default", Name: "unplugged", UID: "9c115e9f-0b36-4fd0-befb-4ff8991fba72"})
	page, _ := c.do(c.Agent.Introspect, "GET /Snh_ShowIFMapAgentReq?table_name=virtual-machine&node_sub_string=__default__unp", "")
	object := regexp.MustCompile(`(?s)<element>(.+)</element>`).FindStringSubmatch(page)
	if object == nil {
		t.Fatalf("the page lists no VM: %s", page)
	}
	for line := range strings.Lines(object[1]) {
		testbed.AssertSays(t, string(recorded), "\n"+line)
	}
}
