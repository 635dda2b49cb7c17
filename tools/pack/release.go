package main

import (
	"debug/buildinfo"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"time"
)

// A release is what every artifact of one architecture holds.
type release struct {
	version string
	arch    string
	// built stamps every file. It is SOURCE_DATE_EPOCH or the commit's time, so that
	// a commit always packs to the same bytes.
	built    time.Time
	binaries []file
	licenses []file
}

type file struct {
	name   string // in the artifact
	source string // on disk, unless it has data
	data   []byte
	mode   fs.FileMode
}

// commands are the programs that go on PATH.
var commands = []string{"opencontrail", "opencontrail-installer", "opencontrail-monitor"}

var unit = file{name: "opencontrail-monitor.service", source: "monitor/opencontrail-monitor.service", mode: 0o644}

func readRelease(dir, version string) (*release, error) {
	r := &release{version: version}
	var builds []*buildinfo.BuildInfo
	for _, name := range append(slices.Clone(commands), "loopback", "portmap") {
		source := filepath.Join(dir, name)
		build, err := buildinfo.ReadFile(source)
		if err != nil {
			return nil, err
		}
		builds = append(builds, build)
		r.binaries = append(r.binaries, file{name: name, source: source, mode: 0o755})
	}

	r.arch = setting(builds[0], "GOARCH")
	var err error
	if r.built, err = builtAt(builds[0]); err != nil {
		return nil, err
	}
	r.licenses, err = licenses(".", builds)
	return r, err
}

// setting is empty if the build has no such setting.
func setting(build *buildinfo.BuildInfo, key string) string {
	for _, s := range build.Settings {
		if s.Key == key {
			return s.Value
		}
	}
	return ""
}

// builtAt is in UTC, since the image's config would name the builder's time zone.
func builtAt(build *buildinfo.BuildInfo) (time.Time, error) {
	if epoch := os.Getenv("SOURCE_DATE_EPOCH"); epoch != "" {
		seconds, err := strconv.ParseInt(epoch, 10, 64)
		if err != nil {
			return time.Time{}, fmt.Errorf("SOURCE_DATE_EPOCH %q is not a number of seconds", epoch)
		}
		return time.Unix(seconds, 0).UTC(), nil
	}
	if commit := setting(build, "vcs.time"); commit != "" {
		built, err := time.Parse(time.RFC3339, commit)
		return built.UTC(), err
	}
	return time.Unix(0, 0).UTC(), nil
}

func (r *release) baseName() string {
	return project + "_" + r.version + "_" + r.arch
}

// under returns the files, moved into dir.
func under(dir string, files []file) []file {
	var moved []file
	for _, f := range files {
		f.name = path.Join(dir, f.name)
		moved = append(moved, f)
	}
	return moved
}

// filesIn lists the files below dir, in the order of their names.
func filesIn(dir string) (files []file, err error) {
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, file{name: name, source: filepath.Join(dir, name), mode: 0o644})
		}
		return err
	})
	return files, err
}

func (f file) read() ([]byte, error) {
	if f.data != nil {
		return f.data, nil
	}
	return os.ReadFile(f.source)
}
