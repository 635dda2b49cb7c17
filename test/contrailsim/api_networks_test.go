package contrailsim_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

func TestRecordedNetworkWithAVirtualDNS(t *testing.T) {
	c := start(t, contrailsim.Options{Keystone: recordedMember()})
	c.AddProject("demo")
	c.Keystone.AddAccount(contrailsim.Credentials{User: "admin", Password: "PASSWORD", Project: "demo"})
	c.Keystone.SetRules(contrailsim.Rules{"virtual-DNS": "C", "network-ipam": "C"})
	data, err := os.ReadFile("testdata/config-virtual-dns.jsonl")
	testbed.Must(t, err)
	for line := range bytes.Lines(data) {
		var e struct {
			Note, As, Path    string
			Request, Response json.RawMessage
			Status            int
		}
		testbed.Must(t, json.Unmarshal(line, &e))
		c.logIn(map[string]string{"member": "cni", "": "admin"}[e.As], "demo")
		answer, _ := c.do(c.API, "POST "+e.Path, string(e.Request))
		body, hasStatus := strings.CutPrefix(answer, fmt.Sprintf("%d %s", e.Status, http.StatusText(e.Status)))
		if !hasStatus {
			t.Fatalf("%s: got %s, want %d", e.Note, answer, e.Status)
		}
		if e.Status != http.StatusOK {
			_, reason, _ := strings.Cut(plain(e.Response), "]") // after the user's roles
			testbed.AssertSays(t, body, reason)
			continue
		}
		for kind, facts := range factsIn(t, string(e.Response)) {
			testbed.AssertSame(t, e.Note, facts[0].FQName, factsIn(t, body)[kind][0].FQName)
		}
	}
}
