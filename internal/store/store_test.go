package store

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/internal/wholefile"
	"github.com/opencontrail/cni/pkg/vrouter"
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
	if owner, _ := store.Owner(vmi); owner != (Owner{VMI: vmi, Key: key}) {
		t.Errorf("the owner is %v", owner)
	}
	for target, want := range map[string]Owner{
		"../attachments/opencontrail:4f1c:eth0": {VMI: vmi, Key: key},
		"../attachments/::":                     {VMI: vmi},
		"official " + vmi + " tapeth0-6f1c2a":   {VMI: vmi, OfficialVM: vmi, OfficialLink: "tapeth0-6f1c2a"},
	} {
		must(t, os.Symlink(target, string(store)+"/owed/"+vmi))
		if got, ok := store.Pending(vmi); !ok || got != want {
			t.Errorf("the pending delete %q is %+v", target, got)
		}
		must(t, store.DropPending(vmi))
	}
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

func TestLocksExcludeByName(t *testing.T) {
	shared, ports := newStore(t), t.TempDir()
	t.Run("one store", func(t *testing.T) { assertExclusion(t, shared, shared, "/no/where") })
	t.Run("one port folder", func(t *testing.T) { assertExclusion(t, newStore(t), newStore(t), ports) })
}

func assertExclusion(t *testing.T, a, b Store, ports string) {
	holder, err := a.Locks(ports, true)
	must(t, err)
	other, err := b.Locks(ports, false)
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

// A process loses its POSIX locks on a file when it closes any descriptor of it.
func TestLocksOutlastOtherUsesOfTheirFiles(t *testing.T) {
	s, ports := newStore(t), filepath.Join(t.TempDir(), "ports")
	holder, err := s.Locks(ports, false)
	must(t, err)
	defer holder.Release()
	must(t, holder.Take(t.Context(), "held"))
	// Opened before the uses, and closed after the look. An OFD lock sees this process's too.
	var observers []*os.File
	for _, path := range []string{s.path("", lockFile), filepath.Dir(ports)} {
		observer, err := os.Open(path)
		must(t, err)
		defer observer.Close()
		observers = append(observers, observer)
	}

	alias := filepath.Join(t.TempDir(), "alias")
	must(t, os.Symlink(string(s), alias))
	other, err := Store(alias).Locks(ports, false)
	must(t, err)
	must(t, other.Take(t.Context(), "released"))
	other.Release()
	s.NoteUnplug("port")
	s.UnpluggedWithin("port", time.Second)

	for _, observer := range observers {
		for name, want := range map[string]bool{"held": true, "released": false} {
			kind, err := (&lockable{File: observer}).lock(name, unix.F_OFD_GETLK, unix.F_WRLCK)
			if must(t, err); (kind != unix.F_UNLCK) != want {
				t.Errorf("the lock %q on %s has the type %d", name, observer.Name(), kind)
			}
		}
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
	f.Add(format1(f))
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
