package integration

import (
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// defaultGroup is the one that the config API has made with the project.
const defaultGroup = "default-domain:demo:default"

func TestWhichSecurityGroupsAPortGets(t *testing.T) {
	t.Parallel()
	const open = "default-domain:demo:open"
	onStandaloneNodes(t, testbed.Options{}, func(t *testing.T, node *testbed.Node) {
		_, err := node.Sim.AddNetwork(contrailsim.Network{Name: open, Subnets: contrailsim.Subnets("10.7.0.0/24"), NoPortSecurity: true})
		testbed.Must(t, err)
		for _, name := range []string{"default-domain:demo:web", "default-domain:shared:ssh"} {
			_, err := node.Sim.AddSecurityGroup(name)
			testbed.Must(t, err)
		}
		before, plain := node.Sim.Objects(), node.Config
		for _, tc := range []struct {
			name, network, project, groups string
			want                           []string
		}{
			{name: "by default", network: blue, want: []string{defaultGroup}},
			{name: "in another project", network: blue, project: "default-domain:shared", want: []string{"default-domain:shared:default"}},
			{name: "named", network: blue, groups: "web,default-domain:shared:ssh", want: []string{"default-domain:demo:web", "default-domain:shared:ssh"}},
			{name: "none", network: blue, groups: "none"},
			{name: "with port security off", network: open},
		} {
			t.Run(tc.name, func(t *testing.T) {
				node.Configure(t, plain.With("network", tc.network).With("project", tc.project).With("security-groups", tc.groups))
				c := attachContainer(t, node)
				refs := []string{uuidOf(t, node, "virtual-network", tc.network), created(node, "virtual-machine")[0].UUID}
				for _, name := range tc.want {
					refs = append(refs, uuidOf(t, node, "security-group", name))
				}
				assertRefs(t, node, created(node, "virtual-machine-interface")[0], refs...)
				testbed.Must(t, node.Del(c))
				testbed.AssertSame(t, "Contrail's objects", before, node.Sim.Objects())
			})
		}
	})
}

func TestProjectWithNoDefaultGroupFailsAndSaysWhatToDo(t *testing.T) {
	t.Parallel()
	onStandaloneNodes(t, testbed.Options{}, func(t *testing.T, node *testbed.Node) {
		testbed.Must(t, node.Sim.RemoveSecurityGroup(defaultGroup))
		says := []string{"default-domain:demo has no security group named default", `"security-groups"`, "none"}
		assertADDFails(t, node, testbed.CodeBadConfig, says...)
		node.AssertClean(t)
		_, err := node.Call("STATUS", nil).Run()
		testbed.AssertCNIError(t, err, testbed.CodeCannotAdd, says...)

		node.Configure(t, node.Config.With("security-groups", "none"))
		attachContainer(t, node).AssertReaches(t, blueGateway)
	})
}
