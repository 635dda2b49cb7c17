package state

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/opencontrail/cni/pkg/vrouter"
	"github.com/opencontrail/cni/pkg/wholefile"
)

const vmi = "b4e21c7d-5a10-4c3e-8f77-1d2e3f405162"

var key = Key{"opencontrail", "4f1c", "eth0"}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newStore(t *testing.T) Store {
	store := Store(t.TempDir())
	must(t, store.prepare())
	return store
}

func format1(t testing.TB) []byte {
	data, err := os.ReadFile("testdata/format-1.json")
	must(t, err)
	return data
}

// Nodes keep their records across upgrades, so this file never changes.
func TestFormat1OpensWhole(t *testing.T) {
	store := newStore(t)
	must(t, os.WriteFile(string(store)+"/attachments/opencontrail:4f1c:eth0", format1(t), 0o644))
	must(t, os.Symlink("../attachments/opencontrail:4f1c:eth0", string(store)+"/owners/"+vmi))
	record, err := store.Read(key)
	must(t, err)
	must(t, store.Write(record))
	if again, _ := os.ReadFile(store.RecordPath(key)); !bytes.Equal(again, format1(t)) {
		t.Errorf("written back as %s", again)
	}
	if owner, _ := store.Owner(vmi); owner != key {
		t.Errorf("the owner is %v", owner)
	}
}

func TestNamesAloneLeadToThePorts(t *testing.T) {
	store, killed := newStore(t), Key{"n", "killed", "a.tmp"}
	must(t, os.WriteFile(store.RecordPath(key), nil, 0o644))
	must(t, os.WriteFile(wholefile.TempPath(store.RecordPath(killed)), nil, 0o644))
	must(t, os.WriteFile(store.path(attachments, "README"), nil, 0o644))
	must(t, store.Own(vmi, key))
	if keys, _ := store.Keys(); len(keys) != 2 || !slices.Contains(keys, key) || !slices.Contains(keys, killed) {
		t.Errorf("keys %v", keys)
	}
	for _, stage := range []string{"owned", "owed"} {
		if ports, err := store.PortsOf(key); !slices.Equal(ports, []string{vmi}) {
			t.Errorf("%s: ports %v, %v", stage, ports, err)
		}
		must(t, store.Disown(vmi, key))
	}
	if debt, owed := store.Debt(vmi); !owed || debt.Key != key {
		t.Errorf("debt %+v", debt)
	}
}

func TestLocksExcludeByName(t *testing.T) {
	store := newStore(t)
	holder, err := store.Locks()
	must(t, err)
	other, err := store.TryLocks()
	must(t, err)
	defer other.Release()
	must(t, holder.Take(t.Context(), "a", "b", "a"))
	must(t, other.Take(t.Context(), "c"))
	if err := other.Take(t.Context(), "b"); !errors.Is(err, ErrBusy) {
		t.Errorf("took a held lock: %v", err)
	}
	holder.Release()
	must(t, other.Take(t.Context(), "b"))
}

func TestStampOrder(t *testing.T) {
	now := Stamp{"this", 100, 50}
	for stamp, want := range map[Stamp]bool{
		{"this", 101, 2}: true, {"this", 100, 51}: true, now: false, {"this", 100, 32767}: false, {"this", 99, 900}: false, {"earlier", 999, 999}: false,
	} {
		if stamp.After(now) != want {
			t.Errorf("%v after %v: want %v", stamp, now, want)
		}
	}
}

func FuzzRecord(f *testing.F) {
	f.Add(format1(f))
	f.Add([]byte(`{"format": 1, "ports": [{"vmi": "../../etc"}]}`))
	f.Add([]byte(`{"format": 1}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		record, err := decodeRecord(data)
		if err == nil && (len(record.Ports) == 0 || slices.ContainsFunc(record.VMIs(), func(id string) bool { return !vrouter.IsUUID(id) })) {
			t.Errorf("accepted %+v", record)
		}
		if parsed, ok := parseKey(string(data)); ok && parsed.String() != string(data) {
			t.Errorf("the name %q gave %v", data, parsed)
		}
	})
}
