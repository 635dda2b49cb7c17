package main

import (
	"debug/buildinfo"
	"io/fs"
	"path"
	"path/filepath"
	"time"
)

// A release is what every artifact of one architecture holds.
type release struct {
	version string
	arch    string
	// built stamps every file. It is the commit's time, so that a commit always packs to the same bytes.
	built    time.Time
	binaries []file
	licenses []file
}

type file struct {
	name   string // in the artifact
	source string // on disk
	mode   fs.FileMode
}

func readRelease(dir, version string) (*release, error) {
	r := &release{version: version, built: time.Unix(0, 0)}
	var builds []*buildinfo.BuildInfo
	for _, name := range []string{"opencontrail", "opencontrail-installer", "loopback"} {
		source := filepath.Join(dir, name)
		build, err := buildinfo.ReadFile(source)
		if err != nil {
			return nil, err
		}
		builds = append(builds, build)
		r.binaries = append(r.binaries, file{name, source, 0o755})
	}

	var err error
	for _, setting := range builds[0].Settings {
		switch setting.Key {
		case "GOARCH":
			r.arch = setting.Value
		case "vcs.time":
			if r.built, err = time.Parse(time.RFC3339, setting.Value); err != nil {
				return nil, err
			}
		}
	}
	r.licenses, err = licenses(builds)
	return r, err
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
