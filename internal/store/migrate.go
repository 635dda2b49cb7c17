package store

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/link"
)

// This file alone knows what earlier releases stored. docs/storage.md has their formats.
// The first release is commit 89e213e, and the second is 0de29f4.

const (
	// oldLock is made by any call of an earlier release, also after a rollback. The
	// migration removes it last, so it says that there is something to migrate.
	oldLock   = "lock"
	oldOwners = "owners"
)

// Migration brings a state folder from an earlier release's format to today's.
// Each step can be repeated, and the result stays readable to those releases.
type Migration struct {
	Store Store
	Now   Stamp
	Netns uint64 // the network namespace whose links this process sees
	// Complete gives a record the site and the plugs that this node would use today.
	Complete func(*Record)

	unfinished bool // this process cannot see a link, or may not label it
}

// Run costs one look at the disk if there is nothing to do. A process that cannot
// label the links does the rest, and leaves the folder to be migrated again.
func (m *Migration) Run(ctx context.Context) error {
	if !m.isDue() {
		return nil
	}
	locks := Locks{Wait: true}
	defer locks.Release()
	if err := locks.Take(ctx, "migration"); err != nil || !m.isDue() {
		return err
	}
	keys, keysErr := m.Store.Keys()
	owned, ownedErr := m.Store.uuids(oldOwners)
	deletes, deletesErr := m.Store.PendingPorts()
	failures := fault.Join(keysErr, ownedErr, deletesErr)
	for _, vmi := range deletes {
		failures = fault.Join(failures, m.pendingDelete(vmi))
	}
	for _, key := range keys {
		failures = fault.Join(failures, m.record(key))
	}
	for _, owner := range m.ownersWithoutRecord(owned) {
		failures = fault.Join(failures, m.saveOwner(owner))
	}
	if failures != nil || m.unfinished {
		return failures
	}
	return m.removeOldFiles(owned)
}

func (m *Migration) isDue() bool {
	_, err := os.Lstat(m.Store.path("", oldLock))
	return err == nil
}

// readOld reads a record of any release. It returns nil for a corrupt one, which is left to gc.
func readOld(s Store, key Key) *Record {
	data, _ := os.ReadFile(s.RecordPath(key))
	record, err := decodeRecord(data)
	if err != nil {
		return nil
	}
	record.Key = key
	return record
}

// record gives the first release's links their label, and its records their site and plugs.
func (m *Migration) record(key Key) error {
	record := readOld(m.Store, key)
	if record == nil {
		return nil
	}
	thisBoot := record.Started.Boot == m.Now.Boot
	if thisBoot && record.HostNetns != m.Netns {
		m.unfinished = true
	}
	record.Ports = slices.DeleteFunc(record.Ports, func(p Port) bool { return m.isReplaced(p.VMI, key) })
	if len(record.Ports) == 0 {
		return m.Store.Drop(key)
	}
	var failures error
	if thisBoot {
		for _, port := range record.Ports {
			failures = fault.Join(failures, m.label(port.VMI, record))
		}
	}
	if record.Site.Dir != "" {
		return failures
	}
	m.Complete(record)
	return fault.Join(failures, m.Store.Write(record, true))
}

// isReplaced reports whether a port whose link has no label belongs to another attachment.
func (m *Migration) isReplaced(vmi string, key Key) bool {
	end, _ := link.Named(link.HostName(vmi))
	owner, _ := m.readSymlink(oldOwners, vmi)
	return end.Name != "" && end.Label == "" && owner != nil && owner.Key != key && m.Store.Has(owner.Key)
}

func (m *Migration) label(vmi string, record *Record) error {
	end, err := link.Named(link.HostName(vmi))
	if end.Name == "" || end.Label != "" {
		return err
	}
	label := Label{VMI: vmi, Started: record.Started, Key: record.Key, StateDir: string(m.Store)}
	err = link.SetLabel(end.Name, label.String())
	if errors.Is(err, fs.ErrPermission) {
		m.unfinished = true
		return nil
	}
	return err
}

// pendingDelete replaces a symlink by a record of the same age.
func (m *Migration) pendingDelete(vmi string) error {
	record, since := m.readSymlink(pending, vmi)
	if record == nil {
		// It is a record already. But the process that migrated it may not have seen the
		// links, and so could not tell that the port belongs to another attachment.
		if record, err := m.Store.Pending(vmi); err == nil && m.isReplaced(vmi, record.Key) {
			return m.Store.DropPending(vmi)
		}
		return nil
	}
	if m.isReplaced(vmi, record.Key) {
		return m.Store.DropPending(vmi)
	}
	if record.Site.Dir == "" {
		m.Complete(record)
	}
	path := m.Store.path(pending, vmi)
	if err := m.Store.writeAt(path, record, true); err != nil {
		return err
	}
	return os.Chtimes(path, since, since)
}

// ownersWithoutRecord pieces together the attachments of which only owners' symlinks are left.
func (m *Migration) ownersWithoutRecord(owned []string) map[Key]*Record {
	owners := map[Key]*Record{}
	for _, vmi := range owned {
		owner, _ := m.readSymlink(oldOwners, vmi)
		_, isPending := m.Store.PendingFor(vmi)
		if owner == nil || owner.Key == (Key{}) || isPending || readOld(m.Store, owner.Key) != nil {
			continue
		}
		if known := owners[owner.Key]; known != nil {
			owner.Ports = append(known.Ports, owner.Ports...)
		}
		owners[owner.Key] = owner
	}
	return owners
}

// saveOwner keeps what the symlinks say in the links' labels or, if it sees no link, in
// a record. It is for gc to decide whether that is stale, since gc knows what it can see.
func (m *Migration) saveOwner(owner *Record) (failures error) {
	var linked bool
	for _, vmi := range owner.VMIs() {
		end, _ := link.Named(link.HostName(vmi))
		linked = linked || end.Name != ""
		failures = fault.Join(failures, m.label(vmi, owner))
	}
	if linked || failures != nil {
		return failures
	}
	if owner.Site.Dir == "" {
		m.Complete(owner)
	}
	if err := m.Store.Write(owner, true); err != nil {
		return err
	}
	m.removeOwners(owner.VMIs()) // or an unfinished migration would bring the record back after gc
	return nil
}

func (m *Migration) removeOwners(ports []string) {
	for _, vmi := range ports {
		_ = unix.Unlink(m.Store.path(oldOwners, vmi))
	}
}

// readSymlink makes a record of an owner or a pending delete, or returns nil if that is no symlink. The text is one of:
//
//	../attachments/<key>      the first release
//	official <VM> <link>      the first release, for a port of the official plugin
//	<JSON>/<key>              the second release
func (m *Migration) readSymlink(folder, vmi string) (record *Record, since time.Time) {
	path := m.Store.path(folder, vmi)
	text, err := os.Readlink(path)
	info, statErr := os.Lstat(path)
	if err != nil || statErr != nil {
		return nil, since
	}
	var old struct {
		Started      Stamp  `json:"started"`
		Site         Site   `json:"site"`
		OfficialVM   string `json:"officialVM"`
		OfficialLink string `json:"officialLink"`
	}
	data, name := filepath.Split(text)
	_ = json.Unmarshal([]byte(strings.TrimSuffix(data, "/")), &old)
	if words := strings.Fields(text); len(words) == 3 && words[0] == "official" {
		old.OfficialVM, old.OfficialLink = words[1], words[2]
	}

	port := Port{VMI: vmi, HostLink: link.HostName(vmi)}
	if old.OfficialVM != "" {
		port = Port{VMI: vmi, VM: old.OfficialVM, HostLink: old.OfficialLink, Plug: Plug{ThroughVM: true}}
	}
	record = &Record{Started: old.Started, Site: old.Site, Ports: []Port{port}}
	record.Key, _ = ParseKey(name)
	if record.Started == (Stamp{}) {
		record.Started.Boot = m.Now.Boot
		if whole := readOld(m.Store, record.Key); whole != nil {
			record.Started = whole.Started
		}
	}
	return record, info.ModTime()
}

// removeOldFiles leaves alone whatever else someone has put in those folders.
func (m *Migration) removeOldFiles(owned []string) error {
	m.removeOwners(owned)
	isMark := regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}(\.\d+)?$`).MatchString
	for _, folder := range []string{oldOwners, "swept", "monitored", "unrecorded", "host"} {
		marks, _ := names(m.Store.path(folder, ""))
		for _, mark := range marks {
			if isMark(mark) {
				_ = unix.Rmdir(m.Store.path(folder, mark))
			}
		}
		_ = unix.Rmdir(m.Store.path(folder, ""))
	}
	return unlessMissing(os.Remove(m.Store.path("", oldLock)))
}
