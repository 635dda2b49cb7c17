package contrailsim_test

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// client talks to a simulator in plain text, with no help from the real clients.
type client struct {
	*contrailsim.Sim
	t     *testing.T
	http  *http.Client
	token string
}

// start runs a simulator on free loopback ports, with no datapath.
func start(t *testing.T, opts contrailsim.Options) *client {
	opts.NoDatapath = true
	return startWithDatapath(t, opts)
}

func startWithDatapath(t *testing.T, opts contrailsim.Options) *client {
	opts.Agent, opts.API, opts.PortsDir = "127.0.0.1:0", []string{"127.0.0.1:0"}, t.TempDir()
	sim, err := contrailsim.Start(opts)
	testbed.Must(t, err)
	t.Cleanup(func() { testbed.Must(t, sim.Close()) })
	return newClient(t, sim)
}

func newClient(t *testing.T, sim *contrailsim.Sim) *client {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(sim.CA)
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: roots}}
	return &client{Sim: sim, t: t, http: &http.Client{Transport: transport, Timeout: time.Minute}}
}

// do sends a request such as "GET /vm", and returns "<status line> <body>".
func (c *client) do(server *contrailsim.Server, request, body string) (string, http.Header) {
	c.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	scheme := "http://"
	if c.CA != nil && server != c.Agent.Server && server != c.Agent.Introspect {
		scheme = "https://"
	}
	req, err := http.NewRequest(method, scheme+server.Addr()+path, strings.NewReader(body))
	testbed.Must(c.t, err)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("X-Auth-Token", c.token)
	resp, err := c.http.Do(req)
	testbed.Must(c.t, err)
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	testbed.Must(c.t, err)
	var compact bytes.Buffer
	if server == c.Agent.Server && json.Compact(&compact, data) == nil { // the agent indents
		data = compact.Bytes()
	}
	return resp.Status + " " + string(data), resp.Header
}

// expect wants the answer to start with the first text and to hold the others.
// A text that starts with "!" must be absent.
func (c *client) expect(server *contrailsim.Server, request, body, prefix string, texts ...string) {
	c.t.Helper()
	answer, _ := c.do(server, request, body)
	if !strings.HasPrefix(answer, prefix) {
		c.t.Fatalf("%s: got %s, want %s", request, answer, prefix)
	}
	for _, text := range texts {
		if text, absent := strings.CutPrefix(text, "!"); strings.Contains(answer, text) == absent {
			c.t.Fatalf("%s: got %s; want %q present: %v", request, answer, text, !absent)
		}
	}
}

func (c *client) agent(request, body, prefix string, texts ...string) {
	c.t.Helper()
	c.expect(c.Agent.Server, request, body, prefix, texts...)
}

func (c *client) api(request, body, prefix string, texts ...string) {
	c.t.Helper()
	c.expect(c.API, request, body, prefix, texts...)
}

// pod adds a pod, and returns it with its first VMI.
func (c *client) pod(pod contrailsim.Pod) (contrailsim.Pod, string) {
	c.t.Helper()
	pod, err := c.AddPod(pod)
	testbed.Must(c.t, err)
	return pod, pod.Interfaces[0].VMI
}

func portBody(pod contrailsim.Pod, link string, portType int) string {
	iface := pod.Interfaces[0]
	return fmt.Sprintf(`{"id": %q, "instance-id": %q, "vn-id": %q, "vm-project-id": "", "display-name": "", "system-name": %q,
		"ip-address": "0.0.0.0", "ip6-address": "::", "mac-address": %q, "type": %d, "rx-vlan-id": -1, "tx-vlan-id": -1}`,
		iface.VMI, pod.UID, iface.NetworkID, link, iface.MAC, portType)
}

func vmBody(pod contrailsim.Pod, link string) string {
	iface := pod.Interfaces[0]
	return fmt.Sprintf(`{"vm-uuid": %q, "vm-name": %q, "host-ifname": %q, "vn-uuid": %q, "vmi-uuid": %q}`,
		pod.UID, pod.Name, link, iface.NetworkID, iface.VMI)
}
