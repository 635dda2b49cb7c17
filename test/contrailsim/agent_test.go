package contrailsim_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

const (
	unknownRequest = `404 OK {"error":"Unknown Request"}`
	notFound       = `404 OK {"error":"{ Not Found }"}`
)

var web = contrailsim.Pod{Namespace: "demo", Name: "web"}

func TestRepliesByRelease(t *testing.T) {
	for release, want := range map[contrailsim.Release]struct{ vm, byUID, byName, vmKey, port string }{
		contrailsim.R32:   {unknownRequest, unknownRequest, unknownRequest, "", `"ip-address":"0.0.0.0"`},
		contrailsim.R41:   {notFound, "200 OK {", unknownRequest, `"instance-id"`, `"ip6-address":"::"`},
		contrailsim.R51:   {notFound, "200 OK [", unknownRequest, `"instance-id"`, `!ip6-address`},
		contrailsim.R2008: {notFound, notFound, "200 OK [", "", `"plen":12`},
	} {
		t.Run(string(release), func(t *testing.T) {
			c := start(t, contrailsim.Options{Release: release})
			pod, vmi := c.pod(web)
			c.agent("GET /vm/"+pod.UID, "", want.vm)
			c.agent("GET /vm-cfg/"+pod.UID, "", want.byUID, want.vmKey)
			c.agent("GET /vm-cfg/k8s__demo__web", "", want.byName, "!instance-id")
			c.agent("GET /port/"+vmi, "", notFound)
			c.agent("POST /port", "{}", "500 OK", "missing field")
			c.agent("POST /port", portBody(pod, "first", 0), "200")
			c.agent("POST /port", portBody(pod, "second", 0), "200")
			c.agent("GET /port/"+vmi, "", "200", want.port, `"system-name":"first"`)
		})
	}
}

func TestInterfacesArriveOneByOne(t *testing.T) {
	c := start(t, contrailsim.Options{})
	pod, err := c.PlanPod(contrailsim.Pod{Name: "web", Interfaces: []contrailsim.Interface{{}, {Attachment: "blue", Name: "data"}}})
	testbed.Must(t, err)
	c.agent("GET /vm-cfg/k8s__default__web", "", notFound)
	testbed.Must(t, c.PublishPod(pod.UID, 1))
	c.agent("GET /vm-cfg/k8s__default__web", "", "200", "{index:1/2}", "{network:blue}", "{interface:data}", "!{index:0/2}")
	testbed.Must(t, c.PublishPod(pod.UID))
	c.agent("POST /port", portBody(pod, "tap0", 1), "200")
	c.agent("GET /vm/"+pod.UID+"/"+pod.Interfaces[0].VMI, "", "200 OK [")
	c.agent("GET /vm/"+pod.UID, "", notFound)
}

func TestNameGivesTheOldPodUntilTheNewOneArrives(t *testing.T) {
	c := start(t, contrailsim.Options{})
	old, _ := c.pod(web)
	next, err := c.PlanPod(web)
	testbed.Must(t, err)
	c.agent("GET /vm-cfg/k8s__demo__web", "", "200", old.UID)
	testbed.Must(t, c.PublishPod(next.UID))
	c.agent("GET /vm-cfg/k8s__demo__web", "", "200", next.UID, "!"+old.UID)
}

func TestOnlyTypeZeroSubscribes(t *testing.T) {
	for portType, want := range []string{"200", notFound} {
		c := start(t, contrailsim.Options{})
		pod, vmi := c.pod(contrailsim.Pod{Name: "web", Unlinked: true})
		c.agent("POST /port", portBody(pod, "tap0", portType), "200")
		c.agent("GET /port/"+vmi, "", want)
	}
}

func TestSubInterfaceNeedsNoPost(t *testing.T) {
	c := start(t, contrailsim.Options{})
	pod, vmi := c.pod(contrailsim.Pod{Name: "web", Interfaces: []contrailsim.Interface{{VLAN: 7}}})
	c.agent("GET /vm-cfg/k8s__default__web", "", "200", `"sub-interface":true`, `"vlan-id":7`)
	c.agent("GET /port/"+vmi, "", "200", "gateway")
	c.agent("GET /vm/"+pod.UID, "", "200", "gateway")
}

func TestFailedFileWriteStillGives200(t *testing.T) {
	c := start(t, contrailsim.Options{})
	pod, vmi := c.pod(web)
	testbed.Must(t, os.RemoveAll(c.Agent.PortsDir()))
	c.agent("POST /port", portBody(pod, "tap0", 1), "200")
	c.agent("GET /port/"+vmi, "", notFound)
}

func TestDeleteIsQueued(t *testing.T) {
	c := start(t, contrailsim.Options{Timing: contrailsim.Timing{Delete: time.Hour}})
	pod, vmi := c.pod(web)
	c.agent("POST /port", portBody(pod, "tap0", 1), "200")
	c.agent("DELETE /port/"+vmi, "", "200")
	c.agent("GET /port/"+vmi, "", "200")
	if _, err := os.Stat(filepath.Join(c.Agent.PortsDir(), vmi)); !os.IsNotExist(err) {
		t.Errorf("the port file should go at once: %v", err)
	}
}

func TestQuickPostAfterDeleteWedges(t *testing.T) {
	c := start(t, contrailsim.Options{Timing: contrailsim.Timing{Linger: time.Hour}})
	pod, vmi := c.pod(web)
	c.agent("POST /port", portBody(pod, "old", 1), "200")
	c.agent("DELETE /port/"+vmi, "", "200")
	for range 2 {
		c.agent("POST /port", portBody(pod, "new", 1), "200")
		c.agent("GET /port/"+vmi, "", notFound)
	}
	if ports := c.Agent.Ports(); len(ports) != 1 || !ports[0].Wedged || ports[0].Link != "old" {
		t.Errorf("want one wedged port under its old name, got %+v", ports)
	}
}

func TestVMPortOutlivesItsConfig(t *testing.T) {
	c := start(t, contrailsim.Options{})
	pod, vmi := c.pod(web)
	c.agent("POST /vm", vmBody(pod, "tap0"), "200")
	c.RemovePod(pod.UID)
	c.agent("DELETE /vm/"+pod.UID, "", "200")
	c.agent("DELETE /port/"+vmi, "", "200")
	if ports := c.Agent.Ports(); len(ports) != 1 || ports[0].Resolved {
		t.Fatalf("neither DELETE should have done anything, got %+v", ports)
	}
	c.agent("POST /port", portBody(pod, "tap1", 1), "200")
	c.agent("DELETE /port/"+vmi, "", "200")
	if ports := c.Agent.Ports(); len(ports) != 0 {
		t.Errorf("POST and DELETE should remove it, got %+v", ports)
	}
}

func TestHeldRequestTakesEffectAfterItsClientLeft(t *testing.T) {
	c := start(t, contrailsim.Options{})
	pod, _ := c.pod(web)
	release := make(chan struct{})
	c.Agent.SetHook(func(contrailsim.Request) contrailsim.Fault { return contrailsim.Fault{Until: release} })
	conn, err := net.Dial("tcp", c.Agent.Addr())
	testbed.Must(t, err)
	body := portBody(pod, "tap0", 1)
	fmt.Fprintf(conn, "POST /port HTTP/1.1\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
	conn.Close()
	testbed.Eventually(t, "the POST arrives", func() bool { return c.Agent.Count("POST", "/port") == 1 })
	if ports := c.Agent.Ports(); len(ports) != 0 {
		t.Fatalf("a held POST took effect: %+v", ports)
	}
	close(release)
	testbed.Eventually(t, "the port exists", func() bool { return len(c.Agent.Ports()) == 1 })
}

func TestRestartReplaysFilesWhoseLinkExists(t *testing.T) {
	for _, release := range contrailsim.Releases {
		t.Run(string(release), func(t *testing.T) {
			// In namespaces, so that nobody takes the agent's port while it is down.
			testbed.Isolate(t, func() {
				c := start(t, contrailsim.Options{Release: release})
				kept, vmi := c.pod(web)
				lost, _ := c.pod(contrailsim.Pod{Name: "db"})
				c.agent("POST /port", portBody(lost, "missing", 0), "200")
				if release == contrailsim.R32 {
					c.agent("POST /port", portBody(kept, "lo", 0), "200")
				} else {
					c.agent("POST /vm", vmBody(kept, "lo"), "200")
				}
				testbed.Must(t, c.Agent.Restart())
				if ports := c.Agent.Ports(); len(ports) != 1 || ports[0].VMI != vmi || !ports[0].Resolved {
					t.Errorf("want only %s, resolved; got %+v", vmi, ports)
				}
			})
		})
	}
}
