package controlnode

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// A control node that sent more than the real one would hide a plugin that fails to subscribe.
func TestAVMIsSentOnlyWhileLinkedOrSubscribed(t *testing.T) {
	all := documents{}
	for _, d := range []contrailsim.Document{
		{Type: typeRouter, UUID: "router", Name: "node1", Refs: refs("linked")},
		{Type: typeVM, UUID: "linked"},
		{Type: typeVM, UUID: "other"},
		{Type: typeVMI, UUID: "linked-vmi", Refs: refs("linked", "network")},
		{Type: typeVMI, UUID: "other-vmi", Refs: refs("other", "network")},
		{Type: typeInstanceIP, UUID: "other-ip", Refs: refs("other-vmi", "network")},
		{Type: typeNetwork, UUID: "network"},
		{Type: typeRoutingInstance, UUID: "instance", Parent: "network"},
	} {
		all[d.UUID] = d
	}
	for topic, want := range map[string]string{
		"virtual-router:node1":  "instance linked linked-vmi network router",
		"virtual-router:node2":  "",
		"virtual-machine:other": "instance network other other-ip other-vmi",
	} {
		got := slices.Sorted(maps.Keys(all.visibleTo(subscriptions{topic: true})))
		testbed.AssertSame(t, "what is sent for "+topic, want, strings.Join(got, " "))
	}
}

func refs(ids ...string) map[string]json.RawMessage {
	attrs := map[string]json.RawMessage{}
	for _, id := range ids {
		attrs[id] = nil
	}
	return attrs
}
