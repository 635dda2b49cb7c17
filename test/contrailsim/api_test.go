package contrailsim_test

import (
	"fmt"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

func TestClientObjects(t *testing.T) {
	const (
		vm      = "11111111-1111-4111-8111-111111111111"
		vmi     = "22222222-2222-4222-8222-222222222222"
		network = `"virtual_network_refs": [{"to": ["d", "p", "tiny"]}]`
		vmiBody = `{"virtual-machine-interface": {"uuid": "` + vmi + `", "parent_type": "project", "fq_name": ["d", "p", "c"], ` +
			network + `, "virtual_machine_refs": [{"to": ["c"]}]}}`
	)
	ipBody := func(name, address string) string {
		return fmt.Sprintf(`{"instance-ip": {"fq_name": [%q], "instance_ip_address": %q, %s,
			"virtual_machine_interface_refs": [{"to": ["d", "p", "c"]}]}}`, name, address, network)
	}
	c := start(t, contrailsim.Options{Networks: []contrailsim.Network{{Name: "d:p:tiny", Subnets: contrailsim.Subnets("10.0.0.0/29")}}})

	c.api("POST /virtual-machine-interfaces", vmiBody, "400", "Unknown reference")
	c.api("POST /virtual-machines", `{"virtual-machine": {"fq_name": ["c"], "uuid": "`+vm+`"}}`, "200")
	c.api("POST /virtual-machines", `{"virtual-machine": {"fq_name": ["c"]}}`, "409", "already exists with uuid: "+vm)
	c.SetQuota("d", "p", 0)
	c.api("POST /virtual-machine-interfaces", vmiBody, "412", "quota limit", "<html>")
	c.SetQuota("d", "p", 1)
	c.api("POST /virtual-machine-interfaces", vmiBody, "200", "!mac_address")
	c.api("POST /instance-ips", ipBody("a", "10.0.0.2"), "200")
	c.api("POST /instance-ips", ipBody("b", "10.0.0.2"), "409", "address already in use")
	for _, name := range []string{"b", "c", "d"} {
		c.api("POST /instance-ips", ipBody(name, ""), "200")
	}
	c.api("POST /instance-ips", ipBody("e", ""), "400", "has exhausted subnet")
	c.api("DELETE /virtual-machine/"+vm, "", "409", "still referred")

	pod := contrailsim.Pod{UID: vm, Interfaces: []contrailsim.Interface{{VMI: vmi, NetworkID: vm, MAC: "02:22:22:22:22:22"}}}
	c.agent("POST /port", portBody(pod, "tap0", 0), "200")
	c.agent("GET /port/"+vmi, "", "200", `"ip-address":"10.0.0.1"`, `"gateway":"10.0.0.6"`)
}

func TestFloatingIPBlocksDelete(t *testing.T) {
	c := start(t, contrailsim.Options{Networks: []contrailsim.Network{{Name: "no-subnet"}}})
	_, vmi := c.pod(web)
	floating, err := c.AddFloatingIP(vmi)
	testbed.Must(t, err)
	c.api("DELETE /virtual-machine-interface/"+vmi, "", "409", floating)
	c.api("POST /ref-update", fmt.Sprintf(`{"type": "floating-ip", "uuid": %q, "operation": "DELETE",
		"ref-type": "virtual-machine-interface", "ref-uuid": %q}`, floating, vmi), "200")
	c.api("DELETE /virtual-machine-interface/"+vmi, "", "200")
}

func TestReadsByRelease(t *testing.T) {
	for release, want := range map[contrailsim.Release]struct{ refs, subnet, helper string }{
		contrailsim.R32:   {"virtual_network_refs", "ip_prefix", "addr-alloc"},
		contrailsim.R2008: {"!virtual_network_refs", "!ip_prefix", "!addr-alloc"},
	} {
		c := start(t, contrailsim.Options{Release: release})
		pod, vmi := c.pod(web)
		read := "GET /virtual-machine-interface/" + vmi
		c.api(read, "", "200", "instance_ip_back_refs")
		c.api(read+"?exclude_back_refs=false", "", "200", "!instance_ip_back_refs")
		c.api(read+"?fields=instance_ip_back_refs", "", "200", "instance_ip_back_refs", want.refs)
		c.api("GET /virtual-networks?detail=true&obj_uuids="+pod.Interfaces[0].NetworkID, "", "200", want.subnet, "!back_refs")
		c.api("GET /instance-ips?detail=true", "", "200", want.helper)
		c.api("GET /instance-ips?detail=true&back_ref_id="+vmi, "", "200", "10.47.255.252", "!addr-alloc")
		c.api("POST /fqname-to-id", `{"type": "project", "fq_name": ["a", "b"]}`, "404 Not Found Name ['a', 'b'] not found")
	}
}

func TestKeystoneOverTLS(t *testing.T) {
	c := start(t, contrailsim.Options{TLS: true, Keystone: &contrailsim.Credentials{User: "u", Password: "right", Project: "p", Port: "0", V2: true}})
	const v2 = `{"auth": {"tenantName": "p", "passwordCredentials": {"username": "u", "password": %q}}}`
	const v3 = `{"auth": {"identity": {"methods": ["password"], "password": {"user": {"name": "u", "password": %q,
		"domain": {"name": "Default"}}}}, "scope": {"project": {"name": "p", "domain": {"name": "Default"}}}}}`
	c.api("GET /", "", "200")
	c.api("GET /projects", "", "401")
	c.expect(c.Keystone.Server, "POST /v2.0/tokens", fmt.Sprintf(v2, "wrong"), "401")
	c.expect(c.Keystone.Server, "POST /v2.0/tokens", fmt.Sprintf(v2, "right"), "200", `"access":{"token":`)
	c.expect(c.Keystone.Server, "POST /v3/auth/tokens", fmt.Sprintf(v3, "wrong"), "401")
	_, header := c.do(c.Keystone.Server, "POST /v3/auth/tokens", fmt.Sprintf(v3, "right"))
	c.token = header.Get("X-Subject-Token")
	c.api("GET /projects", "", "200")
	c.Keystone.ExpireTokens()
	c.api("GET /projects", "", "401")
}
