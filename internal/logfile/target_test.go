package logfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// appendTo adds a line to the log at path.
func appendTo(path string) error {
	file, err := open(path)
	if err != nil {
		return err
	}
	_, err = file.WriteString("new\n")
	return errors.Join(err, file.Close())
}

func TestAppendsOnlyToWhatMayBeALog(t *testing.T) {
	for _, test := range []struct {
		name, content string
		isLog         bool
	}{
		{"ours", "time=2026-01-02T03:04:05.000Z level=INFO msg=started\n", true},
		{"official", "I : 4711 : 2019/01/02 03:04:05 cni.go:88: started\n", true},
		{"messages", "Jan  2 03:04:05 node kernel: \x1b[1mstarted\n", true},
		{"empty", "", true},
		{"power-cut", strings.Repeat("\x00", 4096), true},
		{"no-times.log", "started\n", true},
		{"accounts", "web:x:33:33::/srv:/bin/false\n", false},
		{"script", "#!/bin/sh\n", false},
		{"generated", "# Generated at 03:04:05\nkey=value\n", false},
		{"journal-of-a-database.log", "\x07\x00\x01\x02 03:04:05", false},
	} {
		path := filepath.Join(t.TempDir(), test.name)
		must(t, os.WriteFile(path, []byte(test.content), 0o600))
		err := appendTo(path)
		want := test.content
		if test.isLog {
			want += "new\n"
		}
		if got, _ := os.ReadFile(path); string(got) != want || (err == nil) != test.isLog {
			t.Errorf("%s: got %.80q and the error %v", test.name, got, err)
		}
	}
}

func TestCreatesNoScriptConfigOrHiddenFile(t *testing.T) {
	for name, isLog := range map[string]bool{
		"a/b/opencontrail.log": true, "a/debug": true, "a/cni.txt": true, ".state/logs/cni": true,
		"a/start.sh": false, "a/00-first.conflist": false, "log/pod.yaml": false, "a/.profile": false, ".settings/cni.log": false,
	} {
		dir := t.TempDir()
		err := appendTo(filepath.Join(dir, name))
		if made, _ := os.ReadDir(dir); (err == nil) != isLog || (len(made) > 0) != isLog {
			t.Errorf("%s: made %v, with the error %v", name, made, err)
		}
	}
}

// checkName only looks at the text, so this touches none of these paths.
func TestSystemFoldersHoldNoLog(t *testing.T) {
	for path, isLog := range map[string]bool{
		"/var/log/contrail/cni/opencontrail.log": true, "/tmp/cni": true, "/opt/cni/cni.log": true, "/root/cni.log": true,
		"/usr/local/var/log/cni": true, "/dev/shm/cni.log": true, "/etcetera/cni.log": true, "/library/cni.log": true,
		"/etc/cron.d/cni": false, "/etc/cni.log": false, "/etc/cron.d/log": false, "/usr/bin/cni": false, "/lib64/cni.log": false,
		"/var/spool/cron/cni": false, "/proc/cni": false, "/sys/log/cni": false, "/run/systemd/system/cni": false,
	} {
		if err := checkName(path); (err == nil) != isLog {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestFollowsOurOwnSymlinksAndJudgesTheirTarget(t *testing.T) {
	dir := t.TempDir()
	must(t, os.MkdirAll(dir+"/disk/deep", 0o755))
	for link, target := range map[string]string{
		"folder": dir + "/disk/deep", "file.log": "folder/../real.log", "disguised.log": "disk/start.sh", "loop.log": "loop.log",
	} {
		must(t, os.Symlink(target, filepath.Join(dir, link)))
	}
	for path, lands := range map[string]string{"folder/new/cni.log": "disk/deep/new/cni.log", "file.log": "disk/real.log"} {
		must(t, appendTo(filepath.Join(dir, path)))
		if got, err := os.ReadFile(filepath.Join(dir, lands)); string(got) != "new\n" {
			t.Errorf("%s: got %q, %v", path, got, err)
		}
	}
	for _, path := range []string{"disguised.log", "loop.log"} {
		if appendTo(filepath.Join(dir, path)) == nil {
			t.Errorf("%s was opened", path)
		}
	}
	if _, err := os.Stat(dir + "/disk/start.sh"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the script was created: %v", err)
	}
}

func TestFollowsNoSymlinkOfAnotherUser(t *testing.T) {
	// Only root can give a link away, so every owner counts as another user instead.
	defer func(was func(fs.FileInfo) bool) { isOurs = was }(isOurs)
	isOurs = func(fs.FileInfo) bool { return false }

	dir, elsewhere := t.TempDir(), t.TempDir()
	must(t, os.Symlink(elsewhere+"/other.log", dir+"/file.log"))
	must(t, os.Symlink(elsewhere, dir+"/folder"))
	for _, path := range []string{"file.log", "folder/cni.log", "folder/new/cni.log"} {
		if err := appendTo(filepath.Join(dir, path)); err == nil || !strings.Contains(err.Error(), "another user") {
			t.Errorf("%s: got %v", path, err)
		}
	}
	if made, _ := os.ReadDir(elsewhere); len(made) > 0 {
		t.Errorf("made %v", made)
	}
}

func TestSymlinkThatAppearsAfterTheCheckIsNotFollowed(t *testing.T) {
	dir, elsewhere := t.TempDir(), t.TempDir()
	must(t, os.Symlink(elsewhere+"/other.log", dir+"/file.log"))
	must(t, os.Symlink(elsewhere, dir+"/folder"))
	for _, path := range []string{"file.log", "folder/cni.log"} {
		if _, err := create(filepath.Join(dir, path)); err == nil {
			t.Errorf("%s was opened", path)
		}
	}
}

func TestOnlyHarmlessDevicesAreStreams(t *testing.T) {
	for _, test := range []struct {
		name         string
		mode         fs.FileMode
		major, minor uint32
		want         bool
	}{
		{"a pipe", fs.ModeNamedPipe, 0, 0, true},
		{"null", charDevice, 1, 3, true},
		{"kmsg", charDevice, 1, 11, true},
		{"the console", charDevice, 5, 1, true},
		{"a pseudo-terminal", charDevice, 136, 0, true},
		{"memory", charDevice, 1, 1, false},
		{"a watchdog", charDevice, 10, 130, false},
		{"a RAM disk", fs.ModeDevice, 1, 3, false},
		{"a file", 0, 0, 0, false},
	} {
		if got := isStreamType(test.mode, test.major, test.minor); got != test.want {
			t.Errorf("%s: got %v", test.name, got)
		}
	}
}
