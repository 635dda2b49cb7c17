package contrail

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/store"
)

// Objects in Contrail carry these uuids, so they never change.
func TestStandaloneUUIDsAreStable(t *testing.T) {
	vmi := seal(derive("node1\nmachine", "blue:c1:eth0"))
	if got := vmi + " " + derive(vmi, "vm"); got != "328bf22c-22a0-8521-8c7e-8452ca7a68c7 1dbb1f6d-7268-80fb-a0f9-d35d3d97868d" {
		t.Errorf("got %s", got)
	}
	for id, want := range map[string]bool{vmi: true, derive(vmi, "vm"): false, "0" + vmi[1:]: false, "b4e21c7d-5a10-4c3e-8f77-1d2e3f405162": false, "": false} {
		if isStandalone(id) != want {
			t.Errorf("isStandalone(%q) is not %v", id, want)
		}
	}
}

func TestAnEarlierSiteIsGivenAsLongToAnswer(t *testing.T) {
	now := New(netconf.Defaults(), nil)
	now.IntrospectTimeout = time.Minute
	site := store.SiteOf(now.Config)
	site.Introspect = "127.0.0.1:8086"
	if earlier := now.At(site); earlier.Config.Introspect != site.Introspect || earlier.IntrospectTimeout != time.Minute {
		t.Errorf("%s is given %v", earlier.Config.Introspect, earlier.IntrospectTimeout)
	}
}

func TestRosterNeedsEachIndexOnce(t *testing.T) {
	for indexes, want := range map[string]string{
		"1/2 0/2": "", "0/2": "only 1 of the pod's 2", "0/1 0/1": "same index", "0/2 2/2": `"2/2"`, "x": `"x"`, "-1/1": `"-1/1"`, "": `is ""`,
	} {
		var r roster
		for index := range strings.SplitSeq(indexes, " ") {
			r.add(map[string]string{"index": index}, true, Interface{})
		}
		found, err := r.complete()
		if want == "" && (err != nil || found[0].Index != 0) || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%q gave %v, %v", indexes, found, err)
		}
	}
}

func TestChoose(t *testing.T) {
	for _, test := range []struct {
		network, ifName string
		one             bool
		want            string
	}{
		{"any", "net0", false, "0=net0 1=eth1 2=db "},
		{"any", "db", false, "given twice"},
		{"contrail-k8s-cni", "eth0", true, "0=eth0 "},
		{"blue", "net1", true, "1=net1 2=net1 "},
		{"red", "net1", true, `no interface on network "red"`},
	} {
		found := []Interface{{Attachment: "default", IfName: "ignored"}, {Index: 1, Attachment: "blue"}, {Index: 2, Attachment: "blue", IfName: "db"}}
		choice, err := choose(found, Request{Key: store.Key{Network: test.network, IfName: test.ifName}, One: test.one})
		got := ""
		for _, vmi := range choice {
			got += fmt.Sprintf("%d=%s ", vmi.Index, vmi.IfName)
		}
		if got != test.want && (err == nil || !strings.Contains(err.Error(), test.want)) {
			t.Errorf("%+v: got %q, %v", test, got, err)
		}
	}
}
