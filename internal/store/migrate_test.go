package store

import (
	"encoding/json"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// The files in testdata are what the releases wrote, for a running pod, a pending
// delete, and a pending delete of the official plugin's. They never change.

var (
	runningKey = Key{"opencontrail", "c1", "eth0"}
	deletedKey = Key{"opencontrail", "c2", "eth0"}

	storedSite = Site{
		Agent: Agent{IP: "127.0.0.1", Port: 9091}, Introspect: "127.0.0.1:8085",
		API: API{Addresses: []string{"192.0.2.10:8082"}, Port: 8082, DefaultDomain: "default-domain"},
		Dir: "/var/lib/contrail/ports", VIFType: "veth",
	}
	guessedSite = Site{Agent: Agent{IP: "127.0.0.2", Port: 9}, Dir: "/guessed", VIFType: "veth"}
)

const thisBoot = "0b0e0f00-0000-4000-8000-000000000000"

// storeOf lays a release's state folder out. entries.txt lists its folders, and its symlinks with their text.
func storeOf(t *testing.T, commit string) Store {
	t.Helper()
	s := Store(t.TempDir())
	for line := range strings.Lines(string(testdata(t, commit+"/entries.txt"))) {
		name, text, isSymlink := strings.Cut(strings.TrimSpace(line), " ")
		if isSymlink {
			must(t, os.Symlink(text, s.path("", name)))
		} else {
			must(t, os.Mkdir(s.path("", name), 0o755))
		}
	}
	must(t, os.WriteFile(s.RecordPath(runningKey), testdata(t, commit+"/record.json"), 0o644))
	must(t, os.WriteFile(s.path("", "lock"), nil, 0o600))
	return s
}

func migrate(t *testing.T, s Store) {
	t.Helper()
	migration := Migration{Store: s, Now: Stamp{Boot: thisBoot}, Complete: func(r *Record) { r.Site = guessedSite }}
	must(t, migration.Run(t.Context()))
}

func assertRecord(t *testing.T, want Record, got *Record, err error) {
	t.Helper()
	must(t, err)
	want.Format = 1
	if diff := cmp.Diff(&want, got, cmpopts.IgnoreUnexported(Record{}), cmpopts.EquateComparable(netip.Addr{}, netip.Prefix{})); diff != "" {
		t.Errorf("the record (-want +got):\n%s", diff)
	}
}

func assertPending(t *testing.T, s Store, want Record) {
	t.Helper()
	got, err := s.Pending(want.Ports[0].VMI)
	assertRecord(t, want, got, err)
}

func assertTopLevel(t *testing.T, s Store, want string) {
	t.Helper()
	got, err := names(string(s))
	must(t, err)
	if strings.Join(got, " ") != want {
		t.Errorf("the state folder holds %q, want %s", got, want)
	}
}

func onBlue(p Port) []Port {
	gateway := netip.MustParseAddr("10.1.0.254")
	p.Network, p.IfName = "default-domain:demo:blue", "eth0"
	p.Addresses = []link.Address{{Prefix: netip.MustParsePrefix("10.1.0.252/24"), Gateway: gateway, DNS: []netip.Addr{netip.MustParseAddr("10.1.0.253")}}}
	p.Routes = []link.Route{{To: netip.MustParsePrefix("0.0.0.0/0"), Via: gateway}}
	return []Port{p}
}

var created = time.Date(2026, 12, 31, 9, 25, 29, 0, time.UTC)

func TestWhatTheFirstReleaseStoredOpensWhole(t *testing.T) {
	s := storeOf(t, "89e213e")
	migrate(t, s)

	record, err := s.Read(runningKey)
	assertRecord(t, Record{
		Key: runningKey, Pod: "demo/web", Netns: "/var/run/netns/cni-7b1089f06e92", HostNetns: 4026532175, HostMounts: 4026532173,
		Created: created, Started: Stamp{"a3bd58ce-2f21-438e-8b87-ecaa68a924d1", 1154960, 529}, Site: guessedSite, Ready: true,
		Ports: onBlue(Port{
			VMI: "8ded878d-4362-4b73-847c-cffc6e518104", VM: "54b2ab76-fd31-4d92-ab70-eceae6610b47", HostLink: "tapb312b68b5fc9", MAC: "02:8d:ed:87:8d:43",
		}),
	}, record, err)
	assertPending(t, s, Record{Key: deletedKey, Started: Stamp{Boot: thisBoot}, Site: guessedSite, Ports: []Port{
		{VMI: "57e62495-4cf7-43b7-8892-6d23eabce164", HostLink: "tap58ae65c7c79a"},
	}})
	assertPending(t, s, Record{Started: Stamp{Boot: thisBoot}, Site: guessedSite, Ports: []Port{{
		VMI: "62e06790-b3dd-43e5-af3e-edd751d5aa54", VM: "3f7c2a54-3b8e-4fa8-b495-5c19d26a9043", HostLink: "tapeth0-3f7c2a", Plug: Plug{ThroughVM: true},
	}}})
	assertTopLevel(t, s, "attachments owed")
}

func TestWhatTheSecondReleaseStoredOpensWhole(t *testing.T) {
	const boot = "f935a25b-e317-4236-ab1b-3bf7cda9d823"
	s := storeOf(t, "0de29f4")
	migrate(t, s)

	record, err := s.Read(runningKey)
	assertRecord(t, Record{
		Key: runningKey, Pod: "demo/web", Netns: "/var/run/netns/cni-4e4c751e5cbf", HostNetns: 4026532194, HostMounts: 4026532174,
		Created: created, Started: Stamp{boot, 1154963, 544}, Site: storedSite, Ready: true,
		Ports: onBlue(Port{
			VMI: "7b9bbea2-f552-49b8-afc6-7181f94543b9", VM: "daa87c5c-951f-4fed-aab2-4a500228a3c4", HostLink: "tape2281e948e35", MAC: "02:7b:9b:be:a2:f5",
			Plug: Plug{NetworkID: "cb1c63b1-349f-4aa8-8d24-759fac5dbc02", Type: vrouter.NamespacePort},
		}),
	}, record, err)
	assertPending(t, s, Record{Key: deletedKey, Started: Stamp{boot, 1154966, 550}, Site: storedSite, Ports: []Port{
		{VMI: "e05ebfbc-426c-49e1-8afe-d34bd2eb1fe2", HostLink: "tap1254a33f6d34"},
	}})
	assertPending(t, s, Record{Started: Stamp{Boot: thisBoot}, Site: storedSite, Ports: []Port{{
		VMI: "d78f1620-148b-47d7-b7b8-0a38cf5ee04f", VM: "c09f1ae9-ed4d-4cf5-9756-93fdaf55d397", HostLink: "tapeth0-c09f1a", Plug: Plug{ThroughVM: true},
	}}})
	assertTopLevel(t, s, "attachments owed")
}

// The second release has to read it after a rollback. It does without vmKey.
func TestARecordIsWrittenAsTheSecondReleaseWroteIt(t *testing.T) {
	s := storeOf(t, "0de29f4")
	record, err := s.Read(runningKey)
	must(t, err)
	must(t, s.Write(record, false))
	written, err := os.ReadFile(s.RecordPath(runningKey))
	must(t, err)
	want := strings.Replace(string(testdata(t, "0de29f4/record.json")), `,"vmKey":"k8s__demo__web"`, "", 1)
	if string(written) != want {
		t.Errorf("it is written as\n%swant\n%s", written, want)
	}
}

func TestANestedDualStackRecordOfTheFirstReleaseKeepsEveryMember(t *testing.T) {
	s := storeOf(t, "89e213e")
	nested := testdata(t, "89e213e/nested-record.json")
	must(t, os.WriteFile(s.RecordPath(key), nested, 0o644))
	migrate(t, s)

	record, err := s.Read(key)
	must(t, err)
	site, err := json.Marshal(guessedSite)
	must(t, err)
	written, err := json.Marshal(record)
	must(t, err)
	lessWhatIsNew := strings.NewReplacer(`"site":`+string(site)+",", "", `,"plug":{"networkID":"","type":0}`, "").Replace(string(written))
	if lessWhatIsNew+"\n" != string(nested) {
		t.Errorf("it has become %s", written)
	}
}

func TestAnOwnerWithNeitherRecordNorLinkBecomesARecord(t *testing.T) {
	s := storeOf(t, "0de29f4")
	must(t, os.WriteFile(s.RecordPath(runningKey), nil, 0o644))
	migrate(t, s)
	record, err := s.Read(runningKey)
	assertRecord(t, Record{
		Key: runningKey, Started: Stamp{"f935a25b-e317-4236-ab1b-3bf7cda9d823", 1154963, 544}, Site: storedSite,
		Ports: []Port{{VMI: "7b9bbea2-f552-49b8-afc6-7181f94543b9", HostLink: "tape2281e948e35"}},
	}, record, err)
}

func TestAMigratedPendingDeleteKeepsItsAge(t *testing.T) {
	const vmi = "e05ebfbc-426c-49e1-8afe-d34bd2eb1fe2"
	s := storeOf(t, "0de29f4")
	hourAgo := unix.NsecToTimeval(time.Now().Add(-time.Hour).UnixNano())
	must(t, unix.Lutimes(s.path(pending, vmi), []unix.Timeval{hourAgo, hourAgo}))
	migrate(t, s)
	if age, _ := s.PendingFor(vmi); age.Round(time.Minute) != time.Hour {
		t.Errorf("it is %v old", age)
	}
}

func TestMigrationLeavesOthersFilesAlone(t *testing.T) {
	s := storeOf(t, "0de29f4")
	// Some are named as the releases' marks are, but those are empty folders.
	theirs := []string{"owners/README", "host/backup/notes", "swept/" + thisBoot, "monitored/" + thisBoot + ".4026531840/notes"}
	for _, name := range theirs {
		must(t, os.MkdirAll(filepath.Dir(s.path("", name)), 0o755))
		must(t, os.WriteFile(s.path("", name), []byte("not ours"), 0o644))
	}
	migrate(t, s)
	for _, name := range theirs {
		_, err := os.Stat(s.path("", name))
		must(t, err)
	}
	assertTopLevel(t, s, "attachments host monitored owed owners swept")
}

// From there the links cannot be labelled, and the owners are all that says whose they are.
func TestMigrationFromAnotherNetworkNamespaceKeepsTheOwners(t *testing.T) {
	s := storeOf(t, "89e213e")
	migration := Migration{Store: s, Now: Stamp{Boot: "a3bd58ce-2f21-438e-8b87-ecaa68a924d1"}, Netns: 1, Complete: func(r *Record) { r.Site = guessedSite }}
	must(t, migration.Run(t.Context()))
	assertTopLevel(t, s, "attachments host lock owed owners swept")
}
