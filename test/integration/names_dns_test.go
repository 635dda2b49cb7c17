package integration

import (
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

func TestContainersNameIsPostedAsDNSCanHaveIt(t *testing.T) {
	onPodmanNode(t, func(node *testbed.Node) {
		for name, want := range map[string]string{
			"web":                   "web",
			"Web.2":                 "Web.2",
			"brave_turing":          "brave-turing",
			"a..b_.c-.":             "a.b.c",
			"caf\u00e9\n\x1b[0m":    "caf----0m",
			strings.Repeat("a", 63): strings.Repeat("a", 63),
			strings.Repeat("a", 64): "",
			"":                      "",
		} {
			c := newPodmanContainer(t, node, podmanNetwork("red")).named(name)
			c.setUp(t)
			assertDisplayName(t, node, want)
			c.AssertReaches(t, redGateway)
		}
		testbed.AssertSame(t, "warnings", 1, strings.Count(node.Log(), "the container gets no name in DNS"))
	})
}

func TestNameAndDomainThroughCNI(t *testing.T) {
	onStandaloneNodes(t, testbed.Options{}, func(t *testing.T, node *testbed.Node) {
		addNamedNetwork(t, node, "green", 7, "")
		node.Configure(t, node.Config.With("network", "default-domain:demo:green"))
		const nomad = "IgnoreUnknown=true;NOMAD_GROUP_NAME=web;"
		for args, want := range map[string]string{
			"":                                "",
			"IgnoreUnknown=1;K8S_POD_NAME=db": "db",
			nomad + "NOMAD_JOB_ID=shop;NOMAD_NAMESPACE=default":           "web.shop",
			nomad + "NOMAD_JOB_ID=shop/periodic-17;NOMAD_NAMESPACE=trial": "web.shop-periodic-17.trial",
			nomad + "NOMAD_JOB_ID=shop;K8S_POD_NAME=front":                "front",
		} {
			add := node.Call("ADD", newContainer(t, node))
			add.Args = args
			testbed.AssertSame(t, "the search domains", []string{"green.example"}, mustRun(t, add).DNS.Search)
			assertDisplayName(t, node, want)
			if want != "" {
				testbed.AssertSays(t, byHand(t, 0, "doctor", want).Stdout, "eth0 has 10.7.0.")
			}
		}

		pod := node.Call("ADD", newContainer(t, node))
		pod.Args = "K8S_POD_NAMESPACE=demo;K8S_POD_NAME=web"
		testbed.AssertSame(t, "a Kubernetes pod's search domains", nil, mustRun(t, pod).DNS.Search)
		assertDisplayName(t, node, "")
	})
}

func TestRepairKeepsTheName(t *testing.T) {
	onPodmanNode(t, func(node *testbed.Node) {
		newPodmanContainer(t, node, createPodmanNetwork(t, "red", podmanNetwork("red"))).setUp(t)
		vmi := byHandJSON[portList](t, 0, "ports").Ports[0].VMI
		testbed.Must(t, os.Remove(testbed.PortsDir+"/"+vmi))
		node.RestartAgent(t)
		node.Sim.Agent.ClearRequests()
		byHand(t, 0, "repair")
		assertDisplayName(t, node, "web")
	})
}

func TestSearchDomainGoesWithContrailsNameServer(t *testing.T) {
	onPodmanNode(t, func(node *testbed.Node) {
		addNamedNetwork(t, node, "green", 7, "")
		addNamedNetwork(t, node, "green-2", 9, "")
		addNamedNetwork(t, node, "own", 10, `, "dhcp_option_list": {"dhcp_option": [{"dhcp_option_name": "6", "dhcp_option_value": "192.0.2.53"}]}`)
		for _, c := range []struct {
			network, patch string
			want           []string
		}{
			{"green-2", `{}`, []string{"green-2.example"}},
			{"green", `{}`, []string{"green.example"}}, // the agent lists both for this name
			{"green", `{"dns_enabled": false}`, nil},
			{"green", `{"network_dns_servers": ["192.0.2.53"]}`, nil},
			{"own", `{}`, nil},
			{"red", `{}`, nil},
		} {
			container := newPodmanContainer(t, node, podmanNetwork(c.network).Patch(c.patch))
			testbed.AssertSame(t, c.network+" "+c.patch, c.want, container.searchDomains(t))
			assertDisplayName(t, node, "web")
		}
	})
}

func TestDomainThatIsNoDomainStaysOutOfResolvConf(t *testing.T) {
	onPodmanNode(t, func(node *testbed.Node) {
		addNamedNetwork(t, node, "green", 7, "")
		for id, object := range node.Sim.Documents() {
			if object.Type == "virtual-DNS" {
				testbed.Must(t, node.Sim.SetProperty(id, "virtual_DNS_data", []byte(`{"domain_name": "two words"}`)))
			}
		}
		testbed.AssertSame(t, "the search domains", nil, newPodmanContainer(t, node, podmanNetwork("green")).searchDomains(t))
		testbed.AssertSays(t, node.Log(), "is no domain")
	})
}

func TestMemberGetsTheDomainFromTheAgentOrWithARule(t *testing.T) {
	withUsers(t, func(t *testing.T, node *testbed.Node, _ func(string)) {
		logInByHand(t, node)
		addNamedNetwork(t, node, "green", 7, "")
		rules := documentedRules(t)
		delete(rules, "virtual-DNS")
		node.Sim.Keystone.SetRules(rules)
		domains := func(config testbed.Config) []string {
			node.Configure(t, config)
			return node.MustAdd(t, newContainer(t, node)).DNS.Search
		}
		green := node.Config.With("network", "default-domain:demo:green")
		testbed.AssertSame(t, "with no rule", []string{"green.example"}, domains(green))

		blind := green.With("vrouter.introspect", "off")
		testbed.AssertSame(t, "with neither introspect nor a rule", nil, domains(blind))
		testbed.AssertSays(t, node.Log(), "the container gets no search domain", "the right R on virtual-DNS")

		rules["virtual-DNS"] = "R"
		node.Sim.Keystone.SetRules(rules)
		testbed.AssertSame(t, "with a rule", []string{"green.example"}, domains(blind))
	})
}

// logInByHand has createByHand act as an admin.
func logInByHand(t *testing.T, node *testbed.Node) {
	t.Helper()
	node.Sim.Keystone.AddAccount(contrailsim.Credentials{User: "operator", Password: "plain", Project: "admin"})
	login, err := http.Post(node.Sim.Keystone.URL()+"/v3/auth/tokens", "application/json", strings.NewReader(`{"auth": {
		"identity": {"methods": ["password"], "password": {"user": {"name": "operator", "password": "plain", "domain": {"name": "Default"}}}},
		"scope": {"project": {"name": "admin", "domain": {"name": "Default"}}}}}`))
	testbed.Must(t, err)
	defer login.Body.Close()
	http.DefaultClient.Transport = withToken(login.Header.Get("X-Subject-Token")) // each node's test is a process of its own
}

type withToken string

func (token withToken) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("X-Auth-Token", string(token))
	return http.DefaultTransport.RoundTrip(request)
}

func TestAliasIsSaidNotToResolve(t *testing.T) {
	onPodmanNode(t, func(node *testbed.Node) {
		addNamedNetwork(t, node, "green", 7, "")
		c := newPodmanContainer(t, node, podmanNetwork("green"))
		input := c.input.Set("network_options.aliases", []string{"db", "web", c.ContainerID[:12]})
		answer := callDriver(input, "setup", c.Netns)
		answer.Succeeds(t)
		testbed.AssertSame(t, "stderr",
			"opencontrail: warning: the alias \"db\" will not resolve on network green, because Contrail registers only the container's name\n", answer.Stderr)
	})
}

func TestSubnetIsRefusedWithTheRequestThatMakesIt(t *testing.T) {
	onPodmanNode(t, func(node *testbed.Node) {
		flags := `{"subnets": [{"subnet": "10.7.0.0/24", "gateway": "10.7.0.1"}, {"subnet": "fd00:7::/64"}], "ipv6_enabled": true}`
		callDriver(podmanNetwork("green").Patch(flags).Set("options", nil), "create").refuses(t, "-o network=default-domain:PROJECT:green (put your project")
		ranged := `{"subnets": [{"subnet": "10.7.0.0/24", "lease_range": {"start_ip": "10.7.0.129", "end_ip": "10.7.0.200"}}]}`
		callDriver(podmanNetwork("green").Patch(ranged), "create").refuses(t, `"allocation_pools":[{"start":"10.7.0.129","end":"10.7.0.200"}]`)

		answer := callDriver(podmanNetwork("green").Patch(flags), "create")
		answer.refuses(t, "takes no --subnet", "without --subnet, and with -o network=default-domain:demo:green")
		var failure struct{ Error string }
		testbed.Must(t, json.Unmarshal([]byte(answer.Stdout), &failure))
		_, request, _ := strings.Cut(failure.Error, "POST this to /virtual-networks of the config API: ")
		reply, err := http.Post("http://"+node.Sim.API.Addr()+"/virtual-networks", "application/json", strings.NewReader(request))
		testbed.Must(t, err)
		defer reply.Body.Close()
		testbed.AssertSame(t, "the status", http.StatusOK, reply.StatusCode)

		c := newPodmanContainer(t, node, createPodmanNetwork(t, "green", podmanNetwork("green")))
		testbed.AssertSame(t, "the subnets", []netavarkSubnet{
			{"10.7.0.254/24", "10.7.0.1"}, {"fd00:7::ffff:ffff:ffff:fffc/64", "fd00:7::ffff:ffff:ffff:fffe"},
		}, c.setUp(t).Interfaces["eth0"].Subnets)
	})
}
