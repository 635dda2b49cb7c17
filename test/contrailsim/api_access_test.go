package contrailsim_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// withUsers starts a config API in RBAC mode. Its users are cni, who is a
// member, admin and observer, all in the project demo.
func withUsers(t *testing.T, release contrailsim.Release, rules contrailsim.Rules) *client {
	c := start(t, contrailsim.Options{Release: release, Keystone: recordedMember()})
	c.Keystone.AddAccount(contrailsim.Credentials{User: "admin", Password: "PASSWORD", Project: "demo"})
	c.Keystone.AddAccount(contrailsim.Credentials{User: "observer", Password: "PASSWORD", Project: "demo", ReadOnly: true})
	c.Keystone.SetRules(rules)
	return c
}

func TestWhoSeesTheManagersObjects(t *testing.T) {
	const byName = `{"type": "virtual-machine", "fq_name": ["k8s__demo__web"]}`
	c := withUsers(t, contrailsim.R2008, contrailsim.Rules{"virtual-machine": "R", "virtual-machine-interface": "R"})
	c.AddProject("demo")
	pod, vmi := c.pod(web)
	list := "GET /virtual-machine-interfaces?detail=true&back_ref_id=" + pod.UID

	c.logIn("cni", "demo")
	c.api(list, "", `200 OK {"virtual-machine-interfaces":[]}`)
	c.api("POST /fqname-to-id", byName, "403", "cni doesn't have read permission")
	c.api("GET /virtual-machine-interface/"+vmi, "", "403")

	c.Keystone.AddAccount(contrailsim.Credentials{User: "tenant", Password: "PASSWORD", Project: "k8s-demo", Member: true})
	c.logIn("tenant", "k8s-demo") // whose project owns the VM, but not the VMI
	c.api("POST /fqname-to-id", byName, "200")
	c.api(list, "", "200", "!"+vmi)

	c.Keystone.SetRules(contrailsim.Rules{})
	for _, user := range []string{"admin", "observer"} {
		c.logIn(user, "demo")
		c.api(list, "", "200", vmi)
		c.api("POST /fqname-to-id", byName, "200", pod.UID)
	}
	c.api("DELETE /virtual-machine-interface/"+vmi, "", "403")
}

func TestObjPerms(t *testing.T) {
	const request = "GET /obj-perms"
	open := start(t, contrailsim.Options{})
	open.api(request, "", "200", `"token_info":null`, `"is_cloud_admin_role":false`, `"permissions":"RWX"`)

	c := withUsers(t, contrailsim.R2008, contrailsim.Rules{})
	c.logIn("admin", "demo")
	c.api(request, "", "200", `"is_cloud_admin_role":true`, `"is_global_read_only_role":false`, "!permissions")
	c.logIn("observer", "demo")
	c.api(request, "", "200", `"is_cloud_admin_role":false`, `"is_global_read_only_role":true`)
	c.logIn("cni", "demo")
	c.api(request, "", "403", "to R obj-perms")
	c.Keystone.SetRules(contrailsim.Rules{"obj-perms": "R"})
	c.api(request, "", "200", `"token_info":{`, `"is_cloud_admin_role":false`, `"is_global_read_only_role":false`)
}

func TestObjPermsOfRelease32NeedsAUserToken(t *testing.T) {
	c := withUsers(t, contrailsim.R32, nil)
	c.logIn("admin", "demo")
	c.api("GET /obj-perms", "", "400", "User token needed")

	req, err := http.NewRequest(http.MethodGet, "http://"+c.API.Addr()+"/obj-perms", nil)
	testbed.Must(t, err)
	req.Header.Set("X-Auth-Token", c.token)
	req.Header.Set("X-User-Token", c.token)
	resp, err := c.http.Do(req)
	testbed.Must(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	testbed.Must(t, err)
	if !strings.Contains(string(body), `"is_cloud_admin_role":true`) {
		t.Errorf("got %s %s, want an admin", resp.Status, body)
	}
}
