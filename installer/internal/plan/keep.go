package plan

import (
	"fmt"
	"slices"

	"github.com/opencontrail/cni/installer/internal/disk"
	"github.com/opencontrail/cni/installer/internal/node"
)

// A file of the site's is kept under its name with one of these endings.
const (
	DisplacedExt = ".displaced" // uninstall puts it back
	OfficialExt  = ".official"  // the same, for a program that --replace-official replaced
	RemovedExt   = ".removed"   // it has no place to go back to
)

// Placed reports whether the file is the very one that the manifest lists.
func (f *Folder) Placed(name string) bool {
	have := f.Look(name)
	return have != nil && have.Link == "" && slices.Contains(f.Listed.Placed[name], have.Checksum())
}

// IsSites reports whether a file is there that we did not place, and that is not empty.
func (f *Folder) IsSites(name string) bool {
	have := f.Look(name)
	return have != nil && !have.IsEmpty() && !f.Placed(name)
}

// Place plans to write want, and lists it as ours. A file of the site's that has
// that content already stays the site's.
func (f *Folder) Place(name string, want *disk.File) {
	if f.Placed(name) || !want.SameContent(f.Look(name)) {
		f.Listed.Placed[name] = []string{want.Checksum()}
	}
	f.Ensure(name, want)
}

// Replace is Place, with a copy of any file of the site's that would be lost.
func (f *Folder) Replace(name string, want *disk.File) {
	if have := f.Look(name); f.IsSites(name) && !want.SameContent(have) && !have.IsStartOf(want) {
		f.Keep(name)
	}
	f.Place(name, want)
}

// Kept returns the name of the copy that uninstall would put back, or "".
func (f *Folder) Kept(name string) string {
	if kept := f.Listed.Kept[name]; kept != "" && f.Has(kept) {
		return kept
	}
	return ""
}

// MarkAsSites notes in the manifest, before any change, that a config with this content is the site's. So the
// next run still knows it if this one is killed.
func (f *Folder) MarkAsSites(name string, content *disk.File) {
	network := f.plan.before.Folder(f.listedAs).Network(node.Stem(name))
	network.Sites = append(network.Sites, content.Checksum())
}

// Keep plans a copy of the site's file, which uninstall puts back. If there is such a copy already, it stays,
// and the present file is only kept aside: it may be no more than an edit of ours.
func (f *Folder) Keep(name string) {
	switch kept := f.Kept(name); {
	case kept == "":
		f.KeepNewest(name, DisplacedExt)
	case !f.Look(name).SameContent(f.Look(kept)):
		f.KeepAside(name)
	}
}

// KeepNewest plans a copy that takes the place of any earlier one.
func (f *Folder) KeepNewest(name, ending string) {
	if f.Kept(name) == "" {
		f.Listed.Kept[name] = f.freeName(name, ending)
	}
	f.copy(name, f.Listed.Kept[name], "keeps the site's "+name+" for uninstall")
}

// KeepAside plans a copy that uninstall does not put back.
func (f *Folder) KeepAside(name string) {
	f.copy(name, f.freeName(name, RemovedExt), "keeps a later "+name+"; uninstall puts back the first")
}

func (f *Folder) copy(name, to, why string) {
	if site := f.Look(name); site != nil && site.Differs(f.Look(to)) != "" {
		f.Write(to, site, why)
	}
}

// Displace plans to move a config out of the runtime's sight.
func (f *Folder) Displace(name string) {
	if f.Kept(name) != "" {
		f.Keep(name)
		f.Remove(name, "it outranks ours, and has a copy")
		return
	}
	f.Listed.Kept[name] = f.freeName(name, DisplacedExt)
	f.rename(name, f.Listed.Kept[name])
}

// SetAside plans to rename a file that must not stay in force, and is not all ours.
func (f *Folder) SetAside(name string) { f.rename(name, f.freeName(name, RemovedExt)) }

func (f *Folder) copyName(name, ending string) string {
	if f.HideCopies {
		return "." + name + ending
	}
	return name + ending
}

// freeName adds a number where a copy would overwrite other content.
func (f *Folder) freeName(name, ending string) string {
	file, _ := f.Peek(name)
	free := f.copyName(name, ending)
	for number := 2; f.Has(free); number++ {
		if other, _ := f.Peek(free); file.SameContent(other) {
			break
		}
		free = fmt.Sprintf("%s.%d", f.copyName(name, ending), number)
	}
	return free
}

// PutBack plans to give a kept file its name back. A file that has the name now is replaced only if mayGo is
// true. PutBack reports whether a file was kept, and strikes the name from the manifest.
func (f *Folder) PutBack(name string, mayGo bool) (wasKept bool) {
	kept := f.Kept(name)
	switch {
	case kept == "":
	case f.Look(kept).SameContent(f.Look(name)):
		f.Remove(kept, "the site's file is back already")
	case mayGo || !f.Has(name):
		f.rename(kept, name)
	default:
		f.plan.Warnf("%s stays, because there is a newer %s", f.Join(kept), name)
	}
	f.Forget(name)
	return kept != ""
}

// Withdraw undoes Replace.
func (f *Folder) Withdraw(name string) {
	sites := f.IsSites(name)
	switch {
	case f.PutBack(name, !sites):
	case sites:
		f.plan.Warnf("%s stays, because this installer did not place it", f.Join(name))
	default:
		f.Remove(name, "ours")
	}
}

// Forget strikes a name from the manifest, and removes what a killed run left of it.
func (f *Folder) Forget(name string) {
	for _, written := range []string{name, f.Listed.Kept[name], f.copyName(name, RemovedExt)} {
		if written != "" {
			f.RemoveTemp(written)
		}
	}
	delete(f.Listed.Placed, name)
	delete(f.Listed.Kept, name)
}
