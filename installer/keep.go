package main

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
)

// What we replace is kept under its name with one of these endings.
const (
	displacedExt = ".displaced" // uninstall puts it back
	officialExt  = ".official"  // the same, and the configs that call it stayed the site's
	removedExt   = ".removed"   // it is not all ours, but has no place to go back to
)

// keptPlugin is where the binary that had this name is kept, if one is.
func keptPlugin(path string) string {
	if exists(path + officialExt) {
		return path + officialExt
	}
	return path + displacedExt
}

// foreign reports whether f is somebody else's and worth having: a symlink,
// or a whole program that is no build of our plugin. A binary that its own
// installer is still copying is neither.
func (f *file) foreign() bool {
	return f != nil && (f.link != "" || isWhole(f.data) && !f.isOurs())
}

// isStartOf reports whether f is a copy of whole that was cut short, or is empty.
func (f *file) isStartOf(whole *file) bool {
	return f.link == "" && bytes.HasPrefix(whole.data, f.data)
}

// keepFirst plans a copy of the site's file, ahead of every other change.
func (p *plan) keepFirst(path, kept string) error {
	site, err := inspect(path)
	if err != nil || site == nil {
		return err
	}
	why := "keeps the site's " + filepath.Base(path) + " for uninstall"
	if filepath.Ext(kept) == removedExt {
		why = "keeps a later " + filepath.Base(path) + "; uninstall puts back the first"
	}
	have, err := inspect(kept)
	if err == nil && site.differs(have) != "" {
		p.changes = slices.Insert(p.changes, 0, change{"write", kept, why, func() error { return site.writeTo(kept) }})
	}
	return err
}

// keepLater is keepFirst where a version is kept already. That one stays,
// because a later one may be no more than an edit of ours.
func (p *plan) keepLater(path, stem string) error {
	site, err := inspect(path)
	if err != nil || site == nil {
		return err
	}
	first, err := inspect(stem + displacedExt)
	if err != nil || site.differs(first) == "" {
		return err
	}
	return p.keepFirst(path, stem+removedExt)
}

// keep plans a copy of the site's file, whether or not it is the first.
func (p *plan) keep(path string) error {
	if exists(path + displacedExt) {
		return p.keepLater(path, path)
	}
	return p.keepFirst(path, path+displacedExt)
}

// displace moves a config out of the runtime's sight.
func (p *plan) displace(path string) error {
	if !exists(path + displacedExt) {
		p.rename(path, path+displacedExt)
		return nil
	}
	p.remove(path, "it outranks ours, and has a copy")
	return p.keepLater(path, path)
}

// setAside renames a file to NAME.removed, with a number if that is taken.
func (p *plan) setAside(path string) {
	to := path + removedExt
	for number := 2; exists(to); number++ {
		to = fmt.Sprintf("%s%s.%d", path, removedExt, number)
	}
	p.rename(path, to)
}

// planKeep saves a foreign binary before ours takes its name. It goes by what
// the file is rather than by what earlier runs did, so an upgrade never keeps
// our older build, and a newer official binary supersedes the kept one.
func (s *setup) planKeep(p *plan, path string) error {
	have, err := inspect(path)
	if err != nil || !have.foreign() {
		return err
	}
	kept := keptPlugin(path)
	if s.ReplaceOfficial && !exists(kept) {
		kept = path + officialExt
	}
	return p.keepFirst(path, kept)
}
