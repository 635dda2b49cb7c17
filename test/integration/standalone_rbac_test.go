package integration

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// documentedRules are the RBAC rules that the manual asks for.
func documentedRules(t *testing.T) contrailsim.Rules {
	t.Helper()
	checkout, err := testbed.Checkout()
	testbed.Must(t, err)
	page, err := os.ReadFile(filepath.Join(checkout, "docs", "configuration.md"))
	testbed.Must(t, err)
	rules := contrailsim.Rules{}
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z-]+)` \\| ([CRUD]+) \\|").FindAllStringSubmatch(string(page), -1) {
		rules[row[1]] = row[2]
	}
	return rules
}

// withUsers runs body as "cni", a member of demo, under the documented rules.
// "guest" is a member of other, and "admin" an admin.
func withUsers(t *testing.T, body func(t *testing.T, node *testbed.Node, become func(user string))) {
	t.Parallel()
	rules := documentedRules(t)
	projects := map[string]string{"cni": "demo", "guest": "other", "admin": "admin"}
	opts := testbed.Options{Sim: contrailsim.Options{
		Networks: standaloneNetworks, Keystone: &contrailsim.Credentials{User: "cni", Password: password, Project: "demo", Member: true},
	}}
	testbed.Run(t, opts, func(node *testbed.Node) {
		for _, user := range []string{"guest", "admin"} {
			node.Sim.AddProject(projects[user])
			node.Sim.Keystone.AddAccount(contrailsim.Credentials{User: user, Password: password, Project: projects[user], Member: user != "admin"})
		}
		node.Sim.Keystone.SetRules(rules)
		node.Configure(t, node.Config.With("network", blue).With("timeout", "5s").
			With("apiserver.credentials-file", credentialsFile).With("apiserver.tls", false))
		become := func(user string) {
			data, err := json.Marshal(map[string]string{
				"auth-url": node.Sim.Keystone.URL() + "/v3", "username": user, "password": password, "project": projects[user],
			})
			testbed.Must(t, err)
			testbed.Must(t, os.WriteFile(credentialsFile, data, 0o600))
		}
		become("cni")
		body(t, node, become)
	})
}

func assertADDFails(t *testing.T, node *testbed.Node, code uint, says ...string) {
	t.Helper()
	_, err := node.Add(newContainer(t, node))
	testbed.AssertCNIError(t, err, code, says...)
}

// assertLivesIn takes a container through its life, and checks who holds and owns its objects.
func assertLivesIn(t *testing.T, node *testbed.Node, project string) {
	t.Helper()
	c := attachContainer(t, node)
	c.AssertReaches(t, blueGateway)
	assertCreated(t, node, 1, 2)
	vmi := created(node, "virtual-machine-interface")[0]
	testbed.AssertSame(t, "the VMI's name", "default-domain:"+project+":cni-"+vmi.UUID, vmi.Name)
	for _, o := range created(node, "") {
		testbed.AssertSame(t, "the owner of the "+o.Type, strings.ReplaceAll(node.Sim.AddProject(project), "-", ""), o.Owner)
	}
	_, err := node.Sim.AddReferrer("alias-ip", vmi.UUID)
	testbed.Must(t, err)
	testbed.Must(t, node.Del(c))
	node.AssertClean(t)
}

func TestTheDocumentedRulesAreEnoughAndEachIsNeeded(t *testing.T) {
	rules := documentedRules(t)
	withUsers(t, func(t *testing.T, node *testbed.Node, _ func(string)) {
		assertLivesIn(t, node, "demo")
		for _, kind := range []string{"virtual-network", "network-ipam", "virtual-machine", "virtual-machine-interface", "instance-ip"} {
			letters := rules[kind]
			rules[kind] = "D"
			node.Sim.Keystone.SetRules(rules)
			assertADDFails(t, node, testbed.CodeBadConfig, "access denied", kind+" in demo", "RBAC rules")
			assertCreated(t, node, 0, 0)
			rules[kind] = letters
		}
	})
}

func TestTheProjectOwnsWhatAnAdminCreates(t *testing.T) {
	withUsers(t, func(t *testing.T, node *testbed.Node, become func(string)) {
		become("admin")
		assertLivesIn(t, node, "demo")
		node.Configure(t, node.Config.With("project", "default-domain:other"))
		assertLivesIn(t, node, "other")
		node.Configure(t, node.Config.With("project", "default-domain:nobody"))
		assertADDFails(t, node, testbed.CodeBadConfig, "no project named default-domain:nobody", `"project"`)
	})
}

func TestATenantUsesANetworkThatAnotherProjectShares(t *testing.T) {
	withUsers(t, func(t *testing.T, node *testbed.Node, become func(string)) {
		become("guest")
		assertADDFails(t, node, testbed.CodeBadConfig, "access denied", "read permission")
		testbed.Must(t, node.Sim.Share("virtual-network", blue, "other"))
		assertADDFails(t, node, testbed.CodeBadConfig, "default-domain:demo", `set "project"`)

		node.Configure(t, node.Config.With("project", "default-domain:other"))
		assertADDFails(t, node, testbed.CodeBadConfig, blue, "not its network-ipam")
		testbed.Must(t, node.Sim.Share("network-ipam", blue+"-ipam", "other"))
		assertLivesIn(t, node, "other")
	})
}

func TestA403WithNoBodyIsDeniedAtOnce(t *testing.T) {
	withUsers(t, func(t *testing.T, node *testbed.Node, _ func(string)) {
		node.Sim.Keystone.SetRules(nil)
		assertADDFails(t, node, testbed.CodeBadConfig, "access denied", "cloud-admin", "apiserver.credentials-file")
		testbed.AssertSame(t, "requests", 1, len(node.Sim.API.Requests()))
	})
}

func TestAReferrerThatWeMayNotChangeIsNamedUntilAnAdminUnlinksIt(t *testing.T) {
	withUsers(t, func(t *testing.T, node *testbed.Node, become func(string)) {
		c := attachContainer(t, node)
		router, err := node.Sim.AddReferrer("virtual-router", created(node, "virtual-machine")[0].UUID)
		testbed.Must(t, err)
		testbed.Must(t, node.Del(c))
		if !strings.Contains(node.Log(), "unlink virtual-router "+router) {
			t.Errorf("the log does not name the router:\n%s", node.Log())
		}
		become("admin")
		testbed.Must(t, node.Del(c))
		node.AssertClean(t)
	})
}
