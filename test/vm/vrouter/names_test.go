//go:build vrouter

package vrouter

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// No DNS server runs here. The agent's trace has each record that it would send to one.

func TestContainersNameIsRegisteredInTheVirtualDNS(t *testing.T) {
	begin(t)
	addNamedNetwork(t)
	node.Config = standaloneOn("named").With("security-groups", "none")
	// The domain has to come from the agent.
	node.Sim.API.SetHook(func(r contrailsim.Request) contrailsim.Fault {
		if strings.Contains(r.Path, "virtual-DNS") {
			return contrailsim.Fault{Status: http.StatusForbidden}
		}
		return contrailsim.Fault{}
	})
	defer node.Sim.API.SetHook(nil)
	container := newSandbox(t, contrailsim.Pod{})
	start := func(name string) (address string) {
		t.Helper()
		add := node.Call("ADD", container)
		add.Args = "IgnoreUnknown=1;K8S_POD_NAME=" + name
		result, err := add.Run()
		testbed.Must(t, err)
		testbed.AssertSame(t, "the search domains", []string{"blue.example"}, result.DNS.Search)
		return result.IPs[0].Address.IP.String()
	}

	address := start("brave_turing")
	awaitRecord(t, "brave-turing", address)

	testbed.Must(t, agent.kill())
	testbed.Must(t, agent.start())
	awaitRecord(t, "brave-turing", address)

	// After podman rename, the next start has the same VMI.
	testbed.Must(t, node.Del(container))
	awaitRecord(t, "web", start("web"))
}

func addNamedNetwork(t *testing.T) {
	t.Helper()
	for _, object := range [][2]string{
		{"virtual-DNS", `"parent_type": "domain", "fq_name": ["default-domain", "blue-dns"], "virtual_DNS_data":
			{"domain_name": "blue.example", "dynamic_records_from_client": true, "record_order": "random", "default_ttl_seconds": 30}`},
		{"network-ipam", `"parent_type": "project", "fq_name": ["default-domain", "default-project", "dns-ipam"],
			"network_ipam_mgmt": {"ipam_dns_method": "virtual-dns-server", "ipam_dns_server": {"virtual_dns_server_name": "default-domain:blue-dns"}},
			"virtual_DNS_refs": [{"to": ["default-domain", "blue-dns"]}]`},
		{"virtual-network", `"parent_type": "project", "fq_name": ["default-domain", "default-project", "named"],
			"network_ipam_refs": [{"to": ["default-domain", "default-project", "dns-ipam"],
			"attr": {"ipam_subnets": [{"subnet": {"ip_prefix": "10.97.1.0", "ip_prefix_len": 24}}]}}]`},
	} {
		kind, body := object[0], fmt.Sprintf("{%q: {%s}}", object[0], object[1])
		reply, err := client.Post("http://"+node.Sim.API.Addr()+"/"+kind+"s", "application/json", strings.NewReader(body))
		testbed.Must(t, err)
		reply.Body.Close()
		testbed.AssertSame(t, "the status of the "+kind, http.StatusOK, reply.StatusCode)
	}
}

func awaitRecord(t *testing.T, name, address string) {
	t.Helper()
	var lines []string
	isRecord := func(line string) bool {
		return strings.Contains(line, "DNS update sent for") && strings.Contains(line, name) &&
			strings.Contains(line, address) && strings.Contains(line, "Zone : blue.example")
	}
	registered := eventually(func() bool {
		lines, _ = introspect("Snh_SandeshTraceRequest?x=DnsBind", "element")
		return slices.ContainsFunc(lines, isRecord)
	})
	if !registered {
		t.Fatalf("the agent sent no record of %s at %s:\n%s", name, address, strings.Join(lines, "\n"))
	}
}
