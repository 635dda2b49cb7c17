package store

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// RunDir has what ends with the boot. No config moves it, so every call on the node shares it:
//
//	locks/<name>       a lock, while it is held
//	unplugged/<vmi>    its time is that of the port's last DELETE
//	gc/<hash>          its time is that of the last gc pass over a state folder
//	learned/<topic>    a symbolic link, whose target is what a call last found out about the agent
const RunDir = "/run/opencontrail-cni"

const (
	locksDir     = RunDir + "/locks"
	unpluggedDir = RunDir + "/unplugged"
	passesDir    = RunDir + "/gc"
	learnedDir   = RunDir + "/learned"
)

// Linger is the longest that the agent is expected to keep a deleted port's entry. 5.9 s was seen.
const Linger = 10 * time.Second

// NoteUnplug notes that the agent has had a port's DELETE just now, or may have.
func NoteUnplug(vmi string) { markNow(filepath.Join(unpluggedDir, vmi)) }

// MayLinger reports whether NoteUnplug was called for a port within Linger.
func MayLinger(vmi string) bool { return markedWithin(filepath.Join(unpluggedDir, vmi), Linger) }

// ForgetUnplug removes the note of NoteUnplug, as for a port that is posted again.
func ForgetUnplug(vmi string) { _ = os.Remove(filepath.Join(unpluggedDir, vmi)) }

// NotePass notes that a gc pass over the state folder has just ended.
func (s Store) NotePass() { markNow(s.passMark()) }

// ForgetPass makes a gc pass due.
func (s Store) ForgetPass() { _ = os.Remove(s.passMark()) }

// PassedLately reports whether NotePass was called in the last minute.
func (s Store) PassedLately() bool { return markedWithin(s.passMark(), time.Minute) }

func (s Store) passMark() string {
	sum := sha256.Sum256([]byte(s))
	return fmt.Sprintf("%s/%x", passesDir, sum[:8])
}

// Learned returns what Learn was last given for a topic, or "". It only says what to try first.
func Learned(topic string) string {
	answer, _ := os.Readlink(filepath.Join(learnedDir, topic))
	return answer
}

// Learn remembers an answer for later calls. It only saves them time, so a failure
// is ignored. A symbolic link is made whole in one step, so callers need no lock.
func Learn(topic, answer string) {
	if Learned(topic) == answer {
		return
	}
	path := filepath.Join(learnedDir, topic)
	_ = os.MkdirAll(learnedDir, 0o755)
	_ = os.Remove(path)
	_ = os.Symlink(answer, path)
}

// TidyRunDir removes the locks of killed calls, and the notes that have expired.
func TidyRunDir() {
	locks, _ := os.ReadDir(locksDir)
	for _, entry := range locks {
		_ = IsBusy(entry.Name()) // releasing a lock removes its file
	}
	notes, _ := os.ReadDir(unpluggedDir)
	for _, entry := range notes {
		vmi := entry.Name()
		var locks Locks
		if locks.Try(vmi) == nil && !MayLinger(vmi) {
			ForgetUnplug(vmi)
		}
		locks.Release()
	}
}

// markNow cannot fail a call: without the mark, a later call only does more work or waits less.
func markNow(path string) {
	if file, err := openInRunDir(path); err == nil {
		_ = file.Close()
		_ = touch(path)
	}
}

func markedWithin(path string, period time.Duration) bool {
	info, err := os.Stat(path)
	return err == nil && time.Since(info.ModTime()).Abs() < period
}

// openInRunDir makes the file and its folder if need be. Only root can open it, and so lock it.
func openInRunDir(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
}
