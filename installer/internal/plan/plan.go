// Package plan collects what a command is about to change on a node, keeps the manifest
// in step with that, and carries it out.
package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/opencontrail/cni/installer/internal/disk"
	"github.com/opencontrail/cni/installer/internal/node"
	"github.com/opencontrail/cni/internal/manifest"
)

// Plan has its changes in an order that leaves a working node after each step. Making one
// only reads, so every input has been fetched and checked before the first write.
//
// As a bufio.Writer does, it remembers its first error, which Finish returns.
type Plan struct {
	Node     *node.Node
	Changes  []Change
	Warnings []string

	before, after *manifest.Manifest
	manifestDir   *Folder
	// seen has each file as it was first read. All decisions go by that, and a change
	// is made only to a file that is still so.
	seen map[string]*disk.File
	err  error
}

// Blocked refuses a plan for a reason that can pass with no change of the
// settings, so that --watch waits rather than fails.
type Blocked struct{ Reason error }

func (b Blocked) Error() string { return b.Reason.Error() }

// New starts a plan that changes nothing.
func New(n *node.Node) (*Plan, error) {
	p := &Plan{Node: n, after: manifest.New(), seen: map[string]*disk.File{}}
	p.manifestDir = p.Folder(manifest.Dir)
	if stored := p.manifestDir.Look(manifest.Name); stored != nil {
		var err error
		if p.after, err = manifest.Parse(stored.Data); err != nil {
			return nil, fmt.Errorf("cannot read the manifest %s: %w; if it is damaged, remove it, and install again with this node's flags",
				p.manifestDir.Join(manifest.Name), err)
		}
	}
	p.Settle()
	return p, p.err
}

// Warnf adds a warning, unless the plan has that one.
func (p *Plan) Warnf(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(p.Warnings, warning) {
		p.Warnings = append(p.Warnings, warning)
	}
}

// Fail makes the plan end in err, unless that is nil or another error came first.
func (p *Plan) Fail(err error) { p.err = cmp.Or(p.err, err) }

// Err is the first error so far.
func (p *Plan) Err() error { return p.err }

// Folder opens one of the node's folders, under whichever of its paths the manifest has it.
func (p *Plan) Folder(path string) *Folder {
	dir, err := p.Node.Reach(path)
	p.Fail(err)
	listed := path
	for _, other := range p.listedPaths() {
		if p.Node.Same(other, path) {
			listed = other
		}
	}
	return &Folder{Path: path, Dir: dir, Listed: p.after.Folder(listed), plan: p, listedAs: listed}
}

// ListedFolders opens each folder in which the manifest lists something.
func (p *Plan) ListedFolders() (folders []*Folder) {
	for _, path := range p.listedPaths() {
		if !p.after.Folders[path].IsEmpty() {
			folders = append(folders, p.Folder(path))
		}
	}
	return folders
}

func (p *Plan) listedPaths() []string { return slices.Sorted(maps.Keys(p.after.Folders)) }

// Look reads the file at a path that this process has reached, or returns it as it was first read.
func (p *Plan) Look(path string) (*disk.File, error) {
	if file, ok := p.seen[path]; ok {
		return file, nil
	}
	file, err := disk.Look(path)
	if err == nil {
		p.seen[path] = file
	}
	return file, err
}

// RemoveFirst plans to remove a file, at a path that this process has reached, ahead of every other change.
func (p *Plan) RemoveFirst(path, why string) {
	p.Changes = slices.Insert(p.Changes, 0, Change{verb: remove, path: path, why: why})
}

func (p *Plan) add(change Change) { p.Changes = append(p.Changes, change) }
