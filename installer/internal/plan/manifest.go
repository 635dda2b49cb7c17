package plan

import (
	"io/fs"
	"path/filepath"

	"github.com/opencontrail/cni/installer/internal/disk"
	"github.com/opencontrail/cni/installer/internal/node"
	"github.com/opencontrail/cni/internal/manifest"
)

// Settle takes what the manifest now lists as the state of the node before the plan.
func (p *Plan) Settle() { p.before = manifest.Union(p.after) }

// Finish adds the changes to the manifest itself. It is written before the other changes, with the files both
// as they are and as they will be, so that the next run knows ours wherever this one is killed. It is written
// again at the end, with only what is left.
func (p *Plan) Finish() error {
	changes := p.Changes
	p.Changes = nil
	stored := p.manifestDir.Look(manifest.Name)
	if len(changes) > 0 {
		stored = p.storeManifest(manifest.Union(p.before, p.after), stored)
	}
	p.Changes = append(p.Changes, changes...)
	p.storeManifest(p.after, stored)
	p.manifestDir.RemoveTemp(manifest.Name)
	return p.err
}

// storeManifest returns the file that takes the place of stored.
func (p *Plan) storeManifest(m *manifest.Manifest, stored *disk.File) *disk.File {
	path, data := filepath.Join(p.manifestDir.Dir, manifest.Name), m.Data()
	if data == nil {
		if stored != nil {
			p.add(Change{verb: remove, path: path, why: "nothing of ours is left"})
		}
		return nil
	}
	want := disk.New(data, modeOf(m))
	if want.Differs(stored) != "" {
		p.add(Change{verb: write, path: path, why: "lists what is ours", content: want})
	}
	return want
}

// modeOf hides a manifest that has the checksum of a secret, by which a password could be guessed.
func modeOf(m *manifest.Manifest) fs.FileMode {
	for path, folder := range m.Folders {
		if filepath.Base(path) == node.SecretsDir && len(folder.Placed) > 0 {
			return disk.SecretMode
		}
	}
	return disk.TextMode
}
