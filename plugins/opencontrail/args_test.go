package main

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
)

func TestArgsAsRuntimesSendThem(t *testing.T) {
	want := contrail.Pod{Namespace: "demo", Name: "web-0", UID: "ab"}
	for _, text := range []string{
		"IgnoreUnknown=1;K8S_POD_NAMESPACE=demo;K8S_POD_NAME=web-0;K8S_POD_UID=ab",
		"K8S_POD_UID=AB;X=a=b;K8S_POD_NAME=web-0;K8S_POD_NAMESPACE=demo;",
		"K8S_POD_NAME=web-0; K8S_POD_NAMESPACE=demo;K8S_POD_UID=ab;;K8S_POD_NAME=web-0;K8S_POD_UID=",
	} {
		if got, err := parseArgs(text); err != nil || got.pod() != want {
			t.Errorf("%q gave %v, %v", text, got.pod(), err)
		}
	}
	got, err := parseArgs("oops;K8S_POD_NAME=web-0")
	if fault.CodeOf(err) != fault.BadEnvironment || !strings.Contains(err.Error(), `"oops"`) || got.pod().Name != "web-0" {
		t.Errorf("got %v, %v", got, err)
	}
}

func FuzzArgs(f *testing.F) {
	f.Add("K8S_POD_NAME=web-0;IP=10.0.0.1/24,fd00::1;MAC=02:00:00:00:00:01;")
	f.Add("=;a;b==")
	f.Fuzz(func(t *testing.T, text string) {
		parsed, _ := parseArgs(text)
		for key, value := range parsed {
			if strings.ContainsAny(key, "=;") || strings.Contains(value, ";") || !slices.Contains([]string{"IP", "MAC", "FLOATING_IP"}, key) && !strings.Contains(text, value) {
				t.Errorf("%q gave %q=%q", text, key, value)
			}
		}
		c := call{args: parsed}
		if err := c.readFixedAddress(); err != nil && fault.CodeOf(err) != fault.BadEnvironment || c.request.MAC != nil && len(c.request.MAC) != 6 {
			t.Errorf("%q gave %v, %v", text, c.request, err)
		}
	})
}

func FuzzPrevResult(f *testing.F) {
	f.Add("0.4.0", `{"ips": [null]}`)
	f.Add("1.1.0", `{"interfaces": [null]}`)
	f.Add("0.2.0", `{"ip4": {"ip": "10.0.0.1/24", "routes": [{"dst": "0.0.0.0/0"}]}}`)
	f.Fuzz(func(t *testing.T, cniVersion, prev string) {
		c := call{cniVersion: cniVersion, input: map[string]json.RawMessage{"prevResult": []byte(prev)}}
		if result, err := c.prevResult(); err == nil && hasNull(result) || err != nil && fault.CodeOf(err) != fault.Undecodable {
			t.Errorf("got %v, %v", result, err)
		}
	})
}
