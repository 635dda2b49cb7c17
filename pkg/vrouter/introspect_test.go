package vrouter_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/opencontrail/cni/pkg/vrouter"
)

// recorded reads a page that a real agent served.
func recorded(t *testing.T, name string) string {
	t.Helper()
	page, err := os.ReadFile("../../test/contrailsim/testdata/" + name + ".xml")
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

func pages(t *testing.T, page string) *vrouter.Introspect {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, page) }))
	t.Cleanup(server.Close)
	return vrouter.NewIntrospect(server.Listener.Addr().String())
}

func TestActivityOfRecordedPorts(t *testing.T) {
	for name, c := range map[string]struct {
		id   string
		want vrouter.Activity
	}{
		"active":   {"0349addc-fef4-42db-82b2-761ec3a637a3", vrouter.Activity{Active: true, Reasons: []string{}, LinkLocal: netip.MustParseAddr("169.254.0.3")}},
		"inactive": {"0923a8ee-8423-49f5-b5d8-36e5dd82036b", vrouter.Activity{Reasons: []string{"os-state-down"}}},
		"wedged":   {"7509d36f-1785-4c5d-8e53-ca13b600eb62", vrouter.Activity{Reasons: []string{"vn-null", "vrf-null"}, LinkLocal: netip.MustParseAddr("169.254.0.7")}},
	} {
		got, err := pages(t, recorded(t, "interface-"+name)).Activity(t.Context(), c.id)
		if diff := cmp.Diff(c.want, got, cmpopts.EquateComparable(netip.Addr{})); err != nil || diff != "" || got.Unconfigured() != (name == "wedged") {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestOnlyTheAgentsOwnPageSaysThatAPortIsGone(t *testing.T) {
	active := recorded(t, "interface-active")
	for page, want := range map[string]error{
		active:                         vrouter.ErrNotFound, // it lists another port
		active[:len(active)/2]:         vrouter.ErrBadReply,
		"":                             vrouter.ErrBadReply,
		"<html><p>It works</p></html>": vrouter.ErrBadReply,
	} {
		if _, err := pages(t, page).Activity(t.Context(), "11111111-2222-4333-8444-555555555555"); !errors.Is(err, want) {
			t.Errorf("%.40q: got %v, want %v", page, err, want)
		}
	}
}

func TestControlNodesOfRecordedAgents(t *testing.T) {
	up := recorded(t, "status-up")
	for name, c := range map[string]struct {
		page string
		want []vrouter.ControlNode
	}{
		"connected":         {up, []vrouter.ControlNode{{Address: "127.0.0.1", Connected: true}}},
		"cut off":           {recorded(t, "status-down"), []vrouter.ControlNode{{Address: "127.0.0.1"}}},
		"only a DNS server": {strings.ReplaceAll(up, "control-node:", "dns-server:"), nil},
	} {
		got, err := pages(t, c.page).ControlNodes(t.Context())
		if diff := cmp.Diff(c.want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestVMsOfARecordedAgent(t *testing.T) {
	page := recorded(t, "vm-by-name")
	deleted := regexp.MustCompile(`Adjacencies:[^<]*`).ReplaceAllString(page, "")
	for page, want := range map[string][]vrouter.VM{
		page:    {{ID: "9c115e9f-0b36-4fd0-befb-4ff8991fba72", Name: "k8s__default__unplugged"}},
		deleted: nil,
	} {
		got, err := pages(t, page).VMs(t.Context(), "__default__unplugged")
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%v\n%s", err, diff)
		}
	}
}
