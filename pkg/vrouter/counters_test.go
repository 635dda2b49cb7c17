package vrouter_test

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/opencontrail/cni/pkg/vrouter"
)

// The recording also has 3237 duplicated and 996 cloned_original, which are no losses.
func TestRecordedDrops(t *testing.T) {
	drops, err := pages(t, recorded(t, "drops")).Drops(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if _, has := drops["rid"]; has || len(drops) != 42 {
		t.Errorf("want 42 reasons, and not the router's number; got %d: %v", len(drops), drops)
	}
	maps.DeleteFunc(drops, func(_ string, count uint64) bool { return count == 0 })
	want := map[string]uint64{
		"discard": 38, "invalid_if": 4, "flow_queue_limit_exceeded": 36, "flow_action_drop": 745, "interface_tx_discard": 30,
		"invalid_nh": 138, "invalid_label": 2, "invalid_source": 4, "l2_no_route": 327,
	}
	if diff := cmp.Diff(want, drops); diff != "" {
		t.Errorf("the drops (-want +got):\n%s", diff)
	}
}

func TestDropsFromABadPageAreAnError(t *testing.T) {
	good := recorded(t, "drops")
	with := func(fields string) string { return strings.Replace(good, "<more", fields+"<more", 1) }
	var many strings.Builder
	for i := range 100 {
		fmt.Fprintf(&many, "<ds_r%d>1</ds_r%d>", i, i)
	}
	long := "ds_" + strings.Repeat("a", 100)
	for name, page := range map[string]string{
		"empty":            "",
		"cut short":        good[:len(good)/2],
		"another response": recorded(t, "status-up"),
		"no counter":       "<KDropStatsResp></KDropStatsResp>",
		"no number":        with("<ds_new>many</ds_new>"),
		"below zero":       with("<ds_new>-1</ds_new>"),
		"an odd name":      with("<ds_a.b>1</ds_a.b>"),
		"a long name":      with("<" + long + ">1</" + long + ">"),
		"too many names":   with(many.String()),
	} {
		if drops, err := pages(t, page).Drops(t.Context()); !errors.Is(err, vrouter.ErrBadReply) || drops != nil {
			t.Errorf("%s: got %v and %v, want only ErrBadReply", name, drops, err)
		}
	}
}
