package integration

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/opencontrail/cni/test/testbed"
)

// otherFolders holds every state folder but the default one.
const otherFolders = "/var/lib/moved"

var networkNames = []string{"opencontrail", "renamed"}

// invalidModelEdits are merge patches that would fail any call but DEL.
var invalidModelEdits = []string{
	`{"contrail": {"mtu": 7}}`,
	`{"log": {"level": "loud"}}`,
	`{"contrail": {"lookup": "dns"}}`,
	`{"contrail": {"gateway-wait": []}}`,
}

// modelSettings are the parts of the config that an operator changes under running pods.
type modelSettings struct {
	name     string
	mtu      int
	stateDir string
}

func (s modelSettings) apply(config testbed.Config) testbed.Config {
	return config.Set("name", s.name).With("mtu", s.mtu).With("state-dir", s.stateDir)
}

func (s modelSettings) String() string {
	return fmt.Sprintf("[%s in %s]", s.name, filepath.Base(s.stateDir))
}

// someSettings are the installed ones, or those that the runtime has cached for a sandbox.
func (m *model) someSettings() modelSettings {
	if hasSandbox(isHeld)(m) && m.oneIn(2) {
		return m.one(isHeld).cached
	}
	return m.settings
}

func renameNetwork(m *model) {
	m.settings.name = networkNames[(slices.Index(networkNames, m.settings.name)+1)%len(networkNames)]
	m.note("%s", m.settings)
}

func changeMTU(m *model) {
	m.settings.mtu = pick(m, []int{1280, 1400, 1500})
	m.note("%d", m.settings.mtu)
}

func (m *model) freshFolder() string {
	m.moves++
	folder := filepath.Join(otherFolders, fmt.Sprint("state-", m.moves))
	m.folders = append(m.folders, folder)
	return folder
}

// changeStateDir points the config at a new folder or an earlier one, and leaves the records where they are.
func changeStateDir(m *model) {
	if m.oneIn(2) {
		m.settings.stateDir = m.freshFolder()
	} else {
		m.settings.stateDir = pick(m, m.folders)
	}
	m.note("%s", m.settings)
}

// moveStateFolder takes the records along, so it is the cached configs that miss them.
func moveStateFolder(m *model) {
	killMonitor(m)
	from, to := m.settings.stateDir, m.freshFolder()
	testbed.Must(m.t, errors.Join(os.MkdirAll(from, 0o755), os.MkdirAll(otherFolders, 0o755), os.Rename(from, to)))
	m.relocate(from, to)
	m.settings.stateDir = to
	m.note("%s to %s", from, to)
}

// wipeStateFolder first has all unfinished work finished. A pending delete, or
// what a killed call has made so far, may have left no trace outside the folder.
func wipeStateFolder(m *model) {
	for _, s := range m.where(func(s *modelSandbox) bool { return s.interrupted && (isHeld(s) || s.recordStays) }) {
		with := s.cached
		if s.folder != "" {
			with.stateDir = s.folder
		}
		m.run(m.delWith(s, with))
	}
	gcEachFolder(m)
	testbed.Must(m.t, os.RemoveAll(m.settings.stateDir))
	m.relocate(m.settings.stateDir, "")
	m.note("%s is gone", m.settings.stateDir)
}

func (m *model) relocate(from, to string) {
	for _, s := range m.where(func(s *modelSandbox) bool { return s.folder == from }) {
		s.folder = to
	}
}

// assertOtherFoldersClean looks where the test bed's AssertClean does not.
func (m *model) assertOtherFoldersClean() {
	err := filepath.WalkDir(otherFolders, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			m.t.Errorf("left behind: %s", path)
		}
		return err
	})
	if !errors.Is(err, fs.ErrNotExist) {
		testbed.Must(m.t, err)
	}
}
