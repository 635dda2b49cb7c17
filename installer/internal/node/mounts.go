package node

import (
	"fmt"
	"path/filepath"

	securejoin "github.com/cyphar/filepath-securejoin"
	"github.com/moby/sys/mountinfo"

	"github.com/opencontrail/cni/internal/manifest"
	"github.com/opencontrail/cni/internal/nodefs"
)

// findMounts notes the folders that a DaemonSet's pod has mounted under root. Somebody may point a volume
// elsewhere and leave the flags as they are, so each folder gets the path that its mount really has on the
// node.
func (n *Node) findMounts(root string) error {
	n.writable = map[string]string{}
	for _, dir := range []*string{&n.BinDir, &n.ConfDir, new(manifest.Dir)} {
		mount, err := filepath.Abs(filepath.Join(root, *dir))
		if err != nil {
			return err
		}
		seen, err := securejoin.SecureJoin(n.View, *dir)
		if err != nil {
			return err
		}
		if !nodefs.IsSameFile(mount, seen) {
			if *dir, err = n.sourceOf(mount); err != nil {
				return err
			}
			seen = filepath.Join(n.View, *dir)
		}
		n.writable[seen] = mount
	}
	return nil
}

// sourceOf returns the path on the node of the folder that is mounted at mount.
func (n *Node) sourceOf(mount string) (string, error) {
	bound, err := mountinfo.GetMounts(mountinfo.SingleEntryFilter(mount))
	if err != nil {
		return "", err
	}
	if len(bound) == 0 {
		return "", fmt.Errorf("none of the node's folders is mounted at %s", mount)
	}
	inView, err := mountinfo.GetMounts(mountinfo.PrefixFilter(n.View))
	if err != nil {
		return "", err
	}
	// A mount's Root is its source, as a path from the top of its file system.
	for _, other := range inView {
		below, err := filepath.Rel(other.Root, bound[0].Root)
		if seen := filepath.Join(other.Mountpoint, below); err == nil && filepath.IsLocal(below) && nodefs.IsSameFile(seen, mount) {
			path, err := filepath.Rel(n.View, seen)
			return filepath.Join("/", path), err
		}
	}
	return "", movedError(mount)
}

func movedError(mount string) error {
	return fmt.Errorf("the folder mounted at %s was moved or deleted on the node, and has to be mounted anew", mount)
}

// Mounts has where each mounted folder came from when it was first seen, by its mount point.
type Mounts map[string]string

// Check fails once the node has moved, deleted or replaced a folder that is mounted at or
// above one of ours. The mount goes on showing the old one, which no runtime reads.
func (first Mounts) Check(n *Node) error {
	for _, dir := range []string{n.BinDir, n.ConfDir} {
		reached, err := n.Reach(dir)
		if err != nil {
			return err
		}
		now := Mounts{reached: dir} // the view notices a symlink that was repointed
		if !n.InDaemonSet {
			now = mountsAbove(reached)
		}
		for mount, source := range now {
			if earlier, seen := first[mount]; seen && earlier != source {
				return movedError(mount)
			}
			first[mount] = source
		}
	}
	return nil
}

func mountsAbove(dir string) Mounts {
	above, _ := mountinfo.GetMounts(mountinfo.ParentsFilter(dir + "/")) // without /proc there is no pod to restart
	found := Mounts{}
	for _, mount := range above {
		if below, err := filepath.Rel(mount.Mountpoint, dir); err == nil && filepath.IsLocal(below) {
			found[mount.Mountpoint] = mount.Root
		}
	}
	return found
}
