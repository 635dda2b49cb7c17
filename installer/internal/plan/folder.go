package plan

import (
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/opencontrail/cni/installer/internal/disk"
	"github.com/opencontrail/cni/internal/manifest"
	"github.com/opencontrail/cni/internal/wholefile"
)

// Folder is one of the node's folders in a plan. Its methods take the names of files in it.
type Folder struct {
	Path   string // as the node has it
	Dir    string // as this process reaches it
	Listed *manifest.Folder
	// HideCopies gives each copy a name that starts with a dot.
	HideCopies bool

	plan     *Plan
	listedAs string // its path in the manifest
}

// Join returns where this process reaches a file.
func (f *Folder) Join(name string) string { return filepath.Join(f.Dir, name) }

// OnNode returns a file's path on the node.
func (f *Folder) OnNode(name string) string { return filepath.Join(f.Path, name) }

// Is reports whether the two are one folder, perhaps under different paths.
func (f *Folder) Is(other *Folder) bool { return f.Listed == other.Listed }

// Has reports whether the name is taken.
func (f *Folder) Has(name string) bool { return disk.Exists(f.Join(name)) }

// Names lists what the folder holds, in order.
func (f *Folder) Names() (names []string) {
	entries, err := disk.ReadDir(f.Dir)
	f.plan.Fail(err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// Look does not follow a symlink. A file that cannot be read fails the plan.
func (f *Folder) Look(name string) *disk.File {
	file, err := f.plan.Look(f.Join(name))
	f.plan.Fail(err)
	return file
}

// Peek is Look for a file that may be unreadable, which is then nil. For a symlink it also returns the target,
// and for any other file the file again.
func (f *Folder) Peek(name string) (file, target *disk.File) {
	file, _ = f.plan.Look(f.Join(name))
	if file == nil || file.Link == "" {
		return file, file
	}
	if path, err := f.plan.Node.Reach(f.OnNode(name)); err == nil {
		target, _ = f.plan.Look(path)
	}
	return file, target
}

// Touches reports whether the plan changes the file.
func (f *Folder) Touches(name string) bool {
	return slices.ContainsFunc(f.plan.Changes, func(c Change) bool { return c.path == f.Join(name) })
}

// Written lists the files that the plan writes.
func (f *Folder) Written() (names []string) {
	for _, c := range f.plan.Changes {
		if c.verb == write && filepath.Dir(c.path) == f.Dir {
			names = append(names, filepath.Base(c.path))
		}
	}
	return names
}

// Ensure plans to write want, unless it is there already. The write is made only while
// the related files too are as they were read.
func (f *Folder) Ensure(name string, want *disk.File, related ...string) {
	why := want.Differs(f.Look(name))
	if why == "" {
		f.RemoveTemp(name)
		return
	}
	change := Change{verb: write, path: f.Join(name), why: why, content: want}
	for _, other := range related {
		f.Peek(other)
		change.related = append(change.related, f.Join(other))
	}
	f.plan.add(change)
}

// Write plans to write a file, whatever is there.
func (f *Folder) Write(name string, want *disk.File, why string) {
	f.plan.add(Change{verb: write, path: f.Join(name), why: why, content: want})
}

// ModeOf is the mode for a new version of a file that others write too.
func (f *Folder) ModeOf(name string) fs.FileMode {
	if have, _ := f.Peek(name); have != nil && have.Link == "" {
		return have.Mode
	}
	return disk.TextMode
}

// Remove plans to remove a file, if it is there.
func (f *Folder) Remove(name, why string) {
	if !f.Has(name) {
		f.RemoveTemp(name)
		return
	}
	f.plan.add(Change{verb: remove, path: f.Join(name), why: why})
}

// RemoveTemp plans to remove what a killed run left while it wrote the file.
func (f *Folder) RemoveTemp(name string) {
	temp := wholefile.TempPath(name)
	if f.Has(temp) && !f.Touches(temp) && !slices.Contains(f.Written(), name) {
		f.Remove(temp, "left by an interrupted run")
	}
}

// IsLeftEmpty reports whether the plan leaves nothing in the folder.
func (f *Folder) IsLeftEmpty() bool {
	left := f.Names()
	for _, c := range f.plan.Changes {
		if filepath.Dir(c.path) != f.Dir {
			continue
		}
		if c.verb != remove {
			return false
		}
		gone := filepath.Base(c.path)
		left = slices.DeleteFunc(left, func(name string) bool { return name == gone || name == wholefile.TempPath(gone) })
	}
	return len(left) == 0
}

func (f *Folder) rename(from, to string) {
	f.Peek(to)
	f.plan.add(Change{verb: rename, path: f.Join(from), why: "to " + to, target: f.Join(to)})
}
