package store

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/opencontrail/cni/internal/wholefile"
	"github.com/opencontrail/cni/pkg/vrouter"
)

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

func testdata(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	must(t, err)
	return data
}

func TestNamesAloneListTheAttachments(t *testing.T) {
	store, killed := newStore(t), Key{"n", "killed", "a.tmp"}
	must(t, os.WriteFile(store.RecordPath(key), nil, 0o644))
	must(t, os.WriteFile(wholefile.TempPath(store.RecordPath(killed)), nil, 0o644))
	must(t, os.WriteFile(store.path(attachments, "README"), nil, 0o644))
	if keys, _ := store.Keys(); len(keys) != 2 || !slices.Contains(keys, key) || !slices.Contains(keys, killed) {
		t.Errorf("keys %v", keys)
	}
}

func TestRecordsPassesOverWhatCannotBeRead(t *testing.T) {
	store := newStore(t)
	whole := testdata(t, "0de29f4/record.json")
	for id, data := range map[string][]byte{"a": whole, "b": []byte("{"), "c": whole} {
		must(t, os.WriteFile(store.RecordPath(Key{"n", id, "eth0"}), data, 0o644))
	}
	var ids []string
	for record := range store.Records() {
		ids = append(ids, record.ContainerID)
	}
	if !slices.Equal(ids, []string{"a", "c"}) {
		t.Errorf("got the records of %v", ids)
	}
}

func TestLocksExcludeByName(t *testing.T) {
	var holder, other Locks
	defer other.Release()
	must(t, holder.Take(t.Context(), "a", "b", "a"))
	must(t, other.Take(t.Context(), "c"))
	if err := other.Take(t.Context(), "b"); !errors.Is(err, ErrBusy) {
		t.Errorf("took a held lock: %v", err)
	}
	holder.Release()
	must(t, other.Take(t.Context(), "b"))
}

// Releasing a lock removes its file, which another may have opened just before.
func TestALockHasOneHolderWhileManyTakeAndReleaseIt(t *testing.T) {
	var holders atomic.Int32
	var takers sync.WaitGroup
	for range 8 {
		takers.Go(func() {
			for range 3000 {
				var locks Locks
				if locks.Try("contended") != nil {
					continue
				}
				if holders.Add(1) > 1 {
					t.Error("the lock has two holders")
				}
				runtime.Gosched()
				holders.Add(-1)
				locks.Release()
			}
		})
	}
	takers.Wait()
}

func TestLabels(t *testing.T) {
	const prefix = "7b9bbea2-f552-49b8-afc6-7181f94543b9 f935a25b-e317-4236-ab1b-3bf7cda9d823 1154963 544 "
	label := Label{
		VMI: "7b9bbea2-f552-49b8-afc6-7181f94543b9", Started: Stamp{"f935a25b-e317-4236-ab1b-3bf7cda9d823", 1154963, 544},
		Key: runningKey, StateDir: "/var/lib/contrail/cni",
	}
	// This is what the second release wrote, and what it has to read after a rollback.
	const text = prefix + "opencontrail:c1:eth0 /var/lib/contrail/cni"
	if label.String() != text || ParseLabel(text) != label {
		t.Errorf("it is written as %q, and read as %+v", label, ParseLabel(text))
	}

	label.Key.Network = strings.Repeat("n", 200)
	long := ParseLabel(label.String())
	if !long.Names(label.Key) || long.Names(runningKey) || long.StateDir != label.StateDir {
		t.Errorf("with a long name it is read as %+v", long)
	}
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
	f.Add(testdata(f, "0de29f4/record.json"))
	f.Add([]byte(`{"format": 1, "ports": [{"vmi": "../../etc"}]}`))
	f.Add([]byte(`{"format": 1}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		record, err := decodeRecord(data)
		if err == nil && (len(record.Ports) == 0 || slices.ContainsFunc(record.VMIs(), func(id string) bool { return !vrouter.IsUUID(id) })) {
			t.Errorf("accepted %+v", record)
		}
		if parsed, ok := ParseKey(string(data)); ok && parsed.String() != string(data) {
			t.Errorf("the name %q gave %v", data, parsed)
		}
	})
}
