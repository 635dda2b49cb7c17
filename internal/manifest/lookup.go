package manifest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontrail/cni/internal/nodefs"
)

// onThisNode is for the programs other than the installer, which must work without a manifest.
func onThisNode() *Manifest {
	data, err := os.ReadFile(filepath.Join(Dir, Name))
	if err != nil {
		return New()
	}
	m, err := Parse(data)
	if err != nil {
		return New()
	}
	return m
}

// ConfDirs lists the folders of the networks that were installed with the programs in binDir.
func ConfDirs(binDir string) (dirs []string) {
	isBinDir := func(dir string) bool { return nodefs.IsSameFile(dir, binDir) }
	for path, folder := range onThisNode().Folders {
		for _, network := range folder.Networks {
			if slices.ContainsFunc(network.BinDirs, isBinDir) {
				dirs = append(dirs, path)
			}
		}
	}
	return sortedSet(dirs, nil)
}

// AllConfDirs lists the folders of all networks that were installed.
func AllConfDirs() (dirs []string) {
	for path, folder := range onThisNode().Folders {
		if len(folder.Networks) > 0 {
			dirs = append(dirs, path)
		}
	}
	return sortedSet(dirs, nil)
}

// BinDirs lists the folders in which the programs for the config at path were installed.
func BinDirs(path string) []string {
	stem := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	for dir, folder := range onThisNode().Folders {
		if network := folder.Networks[stem]; network != nil && nodefs.IsSameFile(dir, filepath.Dir(path)) {
			return network.BinDirs
		}
	}
	return nil
}
