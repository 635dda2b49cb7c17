package integration

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/opencontrail/cni/test/testbed"
)

// addNamedNetwork makes demo's network NAME, whose virtual DNS has the domain NAME.example.
// Its subnet is 10.NUMBER.0.0/24, and has the given members too.
func addNamedNetwork(t *testing.T, node *testbed.Node, name string, number int, subnetMembers string) {
	t.Helper()
	server, ipam := "default-domain:"+name, fqName("default-domain:demo:"+name+"-ipam")
	createByHand(t, node, "virtual-DNS", fmt.Sprintf(`"parent_type": "domain", "fq_name": %s,
		"virtual_DNS_data": {"domain_name": "%s.example", "dynamic_records_from_client": true}`, fqName(server), name))
	createByHand(t, node, "network-ipam", fmt.Sprintf(`"parent_type": "project", "fq_name": %s, "virtual_DNS_refs": [{"to": %s}],
		"network_ipam_mgmt": {"ipam_dns_method": "virtual-dns-server", "ipam_dns_server": {"virtual_dns_server_name": %q}}`, ipam, fqName(server), server))
	createByHand(t, node, "virtual-network", fmt.Sprintf(`"parent_type": "project", "fq_name": %s, "network_ipam_refs":
		[{"to": %s, "attr": {"ipam_subnets": [{"subnet": {"ip_prefix": "10.%d.0.0", "ip_prefix_len": 24}%s}]}}]`,
		fqName("default-domain:demo:"+name), ipam, number, subnetMembers))
}

func (c podmanContainer) named(name string) podmanContainer {
	c.input = c.input.Set("container_name", name)
	return c
}

// searchDomains runs setup.
func (c podmanContainer) searchDomains(t *testing.T) []string {
	t.Helper()
	var status struct {
		Domains []string `json:"dns_search_domains"`
	}
	testbed.Must(t, json.Unmarshal([]byte(callDriver(c.input, "setup", c.Netns).Succeeds(t)), &status))
	return status.Domains
}

func displayNameIn(t *testing.T, port []byte) string {
	t.Helper()
	var fields struct {
		Name *string `json:"display-name"`
	}
	testbed.Must(t, json.Unmarshal(port, &fields))
	if fields.Name == nil {
		t.Fatalf("the agent refuses a port with no display-name: %s", port)
	}
	return *fields.Name
}

// assertDisplayName looks at the last port that was posted, and at its file.
func assertDisplayName(t *testing.T, node *testbed.Node, want string) {
	t.Helper()
	var posted []byte
	for _, request := range node.Sim.Agent.Requests() {
		if request.Is("POST", "/port") {
			posted = request.Body
		}
	}
	testbed.AssertSame(t, "the POST's display-name", want, displayNameIn(t, posted))
	var port struct{ ID string }
	testbed.Must(t, json.Unmarshal(posted, &port))
	testbed.AssertSame(t, "the file's display-name", want, displayNameIn(t, []byte(readFile(t, testbed.PortsDir+"/"+port.ID))))
}
