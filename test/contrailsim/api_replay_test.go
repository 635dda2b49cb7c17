package contrailsim_test

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// Each test rebuilds the cluster that a recording was made on, and replays it.

func demoNetwork(name, ipam string, prefixes ...string) contrailsim.Network {
	return contrailsim.Network{Name: "default-domain:demo:" + name, IPAM: ipam, Subnets: contrailsim.Subnets(prefixes...)}
}

func TestRecordedErrors(t *testing.T) {
	r := newAPIReplay(t, "config-errors.jsonl", contrailsim.Options{Networks: []contrailsim.Network{
		demoNetwork("red", "ipam", "10.21.0.0/24"), demoNetwork("bare", ""),
		{Name: "default-domain:small:net", Subnets: contrailsim.Subnets("10.28.0.0/24")},
	}})
	r.SetQuota("default-domain", "small", 0)
	r.ensure("virtual-machine", "00000000-0000-4000-8000-000000000001", "vm1", "")
	r.api("POST /virtual-machine-interfaces", `{"virtual-machine-interface": {"uuid": "00000000-0000-4000-8000-000000000002",
		"parent_type": "project", "fq_name": ["default-domain", "demo", "vmi1"], "virtual_machine_refs": [{"to": ["vm1"]}],
		"virtual_network_refs": [{"to": ["default-domain", "demo", "red"]}]}}`, "200")
	for _, o := range r.Objects() {
		if o.Type == "virtual-router" {
			r.ids["a65119e6-01e8-4e06-8907-6bca19bf5506"] = o.UUID
		}
	}
	r.playAll(func(e apiExchange) bool {
		r.ensureTargets(e)
		return true
	})
}

func TestRecordedStandaloneObjects(t *testing.T) {
	routes := func(to, via string) []contrailsim.Route {
		return []contrailsim.Route{{Prefix: netip.MustParsePrefix(to), NextHop: netip.MustParseAddr(via)}}
	}
	blue := demoNetwork("blue", "ipam", "10.20.0.0/24", "fd20::/64")
	blue.Subnets[1].FromStart = true
	tenant := demoNetwork("dns-tenant-server", "", "10.23.0.0/24")
	tenant.TenantDNS = []netip.Addr{netip.MustParseAddr("192.0.2.53"), netip.MustParseAddr("192.0.2.54")}
	zero := demoNetwork("dns-option-6-zero", "", "10.24.0.0/24")
	zero.Subnets[0].NameServers = []netip.Addr{netip.IPv4Unspecified()}
	levels := demoNetwork("routes-at-three-levels", "", "10.25.0.0/24")
	levels.Subnets[0].HostRoutes = routes("192.0.2.0/24", "10.25.0.1")
	levels.HostRoutes, levels.IPAMRoutes = routes("198.51.100.0/24", "10.25.0.2"), routes("203.0.113.0/24", "10.25.0.3")
	classless := demoNetwork("routes-option-121", "", "10.26.0.0/24")
	classless.Subnets[0].Options = []contrailsim.DHCPOption{{Name: "121", Value: "192.0.2.0/24 10.26.0.1"}}

	r := newAPIReplay(t, "config-standalone.jsonl", contrailsim.Options{Networks: []contrailsim.Network{
		blue, demoNetwork("red", "ipam", "10.21.0.0/24"), tenant, zero, levels, classless,
	}})
	_, err := r.AddSecurityGroup("default-domain:demo:web")
	testbed.Must(t, err)
	r.playAll(func(e apiExchange) bool {
		if e.Scenario == "add-address-taken" && e.Method == "POST" { // its VMI is the next scenario's
			i := slices.IndexFunc(r.exchanges, func(e apiExchange) bool { return e.Scenario == "add-duplicate-mac-accepted" })
			r.ensureTargets(r.exchanges[i])
			r.play(r.API, r.exchanges[i])
		}
		r.ensureTargets(e)
		r.ensureBlocked(e, "red")
		return e.Scenario != "add-duplicate-mac-accepted" || e.Method != "POST"
	})
}

func (c *client) logIn(user, project string) {
	_, header := c.do(c.Keystone.Server, "POST /v3/auth/tokens", fmt.Sprintf(`{"auth": {"identity": {"methods": ["password"],
		"password": {"user": {"name": %q, "password": "PASSWORD", "domain": {"name": "Default"}}}},
		"scope": {"project": {"name": %q, "domain": {"name": "Default"}}}}}`, user, project))
	c.token = header.Get("X-Subject-Token")
}

func recordedMember() *contrailsim.Credentials {
	return &contrailsim.Credentials{User: "cni", Password: "PASSWORD", Project: "demo", Port: "0", Member: true}
}

func TestRecordedRBAC(t *testing.T) {
	r := newAPIReplay(t, "config-rbac.jsonl", contrailsim.Options{Keystone: recordedMember(), Networks: []contrailsim.Network{
		demoNetwork("blue", "ipam", "10.20.0.0/24"), demoNetwork("shared", "", "10.30.0.0/24"),
		demoNetwork("shared-without-ipam", "", "10.31.0.0/24"),
	}})
	r.Keystone.AddAccount(contrailsim.Credentials{User: "guest", Password: "PASSWORD", Project: "other", Member: true})
	_, err := r.AddSecurityGroup("default-domain:demo:web")
	testbed.Must(t, err)
	for name, kind := range map[string]string{"shared": "virtual-network", "shared-without-ipam": "virtual-network", "shared-ipam": "network-ipam"} {
		testbed.Must(t, r.Share(kind, "default-domain:demo:"+name, "other"))
	}
	rules := func(kind, letters string) contrailsim.Rules {
		all := contrailsim.Rules{
			"virtual-machine": "CRD", "virtual-machine-interface": "CRD", "instance-ip": "CRD",
			"virtual-network": "R", "network-ipam": "R", "virtual-router": "R", "ref-update": "C",
		}
		all[kind] = letters
		return all
	}
	otherRules := map[string]contrailsim.Rules{
		"default-rules-deny-member":             {},
		"member-without-create-rule":            rules("virtual-machine-interface", "RD"),
		"member-without-delete-rule":            rules("instance-ip", "CR"),
		"member-unlink-without-ref-update-rule": rules("ref-update", ""),
		"cloud-admin-mode-403-body-never-sent":  nil,
	}
	r.playAll(func(e apiExchange) bool {
		r.Keystone.SetRules(rules("floating-ip", ""))
		r.logIn("cni", "demo")
		if strings.HasPrefix(e.Scenario, "guest") {
			r.logIn("guest", "other")
		}
		r.ensureTargets(e)
		switch e.Scenario {
		case "member-links-virtual-router": // the admin's router is the next scenario's blocker
			r.ensureBlocked(r.exchanges[slices.IndexFunc(r.exchanges, func(e apiExchange) bool { return e.Scenario == "member-cannot-see-referrer" })], "")
		case "member-unlink-without-read-rule":
			r.ensureBlocked(e, "blue")
		case "no-token":
			r.token = ""
		}
		if other, ok := otherRules[e.Scenario]; ok {
			r.Keystone.SetRules(other)
		}
		return true
	})
}

func TestRecordedKeystone(t *testing.T) {
	r := newAPIReplay(t, "keystone.jsonl", contrailsim.Options{Keystone: recordedMember()})
	for _, e := range r.exchanges {
		token := r.play(r.Keystone.Server, e).Get("X-Subject-Token")
		testbed.AssertSame(t, e.Scenario+" gives a token", e.Headers["X-Subject-Token"] != "", token != "")
	}
}

func newManagerReplay(t *testing.T) *apiReplay {
	return newAPIReplay(t, "config-kube-manager.jsonl", contrailsim.Options{Networks: []contrailsim.Network{
		{
			Name: "default-domain:k8s-default:k8s-default-pod-network", IPAM: "k8s-pod-ipam", Flat: true,
			Subnets: contrailsim.Subnets("10.32.0.0/12", "fd32::/112"),
		},
		demoNetwork("six", "ipam", "fd27::/64", "10.27.0.0/24"),
	}})
}

// recordedPod is the pod whose VMI a scenario lists.
func (r *apiReplay) recordedPod(scenario string) contrailsim.Pod {
	for _, e := range r.exchanges {
		if e.Scenario == scenario && strings.HasPrefix(e.Path, "/virtual-machine-interfaces?") {
			vmi := factsIn(r.t, string(e.Body))["virtual-machine-interfaces"][0]
			name, _, _ := strings.Cut(vmi.FQName[2], "__")
			return contrailsim.Pod{Name: name, UID: vmi.VMs[0].UUID, Interfaces: []contrailsim.Interface{{VMI: vmi.UUID}}}
		}
	}
	r.t.Fatalf("%s lists no VMI", scenario)
	return contrailsim.Pod{}
}

func TestRecordedOrderOfTheManagersWrites(t *testing.T) {
	r := newManagerReplay(t)
	pod, err := r.PlanPod(r.recordedPod("plain-pod"))
	testbed.Must(t, err)
	for _, e := range r.exchanges {
		if e.Scenario != "plain-pod-writes-by-kube-manager" {
			continue
		}
		want := strings.NewReplacer("prop-collection-update", "annotations", "ref-update", "virtual-router").Replace(strings.TrimSuffix(e.Path[1:], "s"))
		testbed.AssertSame(t, "the next write", want, r.StepPod(pod.UID))
		if want == "virtual-machine-interface" {
			r.api("GET /virtual-machine-interface/"+pod.Interfaces[0].VMI, "", "200", "!index")
		}
	}
	testbed.AssertSame(t, "the write after the last", "", r.StepPod(pod.UID))
}

func TestRecordedPods(t *testing.T) {
	r := newManagerReplay(t)
	for name, config := range map[string]string{
		"ours": `{"type": "opencontrail"}`, "list": `{"plugins": [{"type": "contrail-k8s-cni"}]}`, "bare": `{"type": "contrail-k8s-cni"}`,
	} {
		annotations := `{"opencontrail.org/cidr": "10.40.0.0/24"}`
		if name == "bare" {
			annotations = "{}"
		}
		testbed.Must(t, r.DefineAttachment("default", fmt.Appendf(nil,
			`{"metadata": {"name": %q, "annotations": %s}, "spec": {"config": %q}}`, name, annotations, config)))
	}
	r.pod(r.recordedPod("plain-pod"))
	r.pod(contrailsim.Pod{Name: "six", Interfaces: []contrailsim.Interface{{Network: "default-domain:demo:six", VMI: "000d39a8-0086-11f2-9a47-713016dc436d"}}})
	for scenario, networks := range map[string]string{"nad-type-opencontrail-ignored": "ours,list", "nad-without-network-or-cidr": "bare"} {
		pod := r.recordedPod(scenario)
		pod.Networks = networks
		pod, _ = r.pod(pod)
		testbed.AssertSame(t, scenario+" is off its router", networks == "bare", pod.Unlinked)
	}
	r.playAll(func(e apiExchange) bool {
		// The manager picks an instance-ip's uuid at random.
		if strings.HasPrefix(e.Path, "/instance-ips?") {
			var list map[string][]map[string]apiFacts
			testbed.Must(t, json.Unmarshal(e.Body, &list))
			ip := list["instance-ips"][0]["instance-ip"]
			for _, o := range r.Objects() {
				if o.Type == "instance-ip" && slices.Contains(o.Refs, ip.VMIs[0].UUID) {
					r.ids[ip.UUID] = o.UUID
				}
			}
		}
		return e.Scenario != "plain-pod-writes-by-kube-manager"
	})
}

func TestADeleteNamesOneTypeOfReferrerAtATime(t *testing.T) {
	c := start(t, contrailsim.Options{})
	_, vmi := c.pod(contrailsim.Pod{Name: "web"})
	for _, kind := range []string{"alias-ip", "bgp-as-a-service"} {
		_, err := c.AddReferrer(kind, vmi)
		testbed.Must(t, err)
	}
	answer, _ := c.do(c.API, "DELETE /virtual-machine-interface/"+vmi, "")
	testbed.AssertSame(t, "the URLs in "+answer, 1, strings.Count(answer, "http://"))
}
