package confdir

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"

	"github.com/opencontrail/cni/internal/manifest"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/runtimeconf"
)

// Inherit gives a config the settings of the node's config, as netconf.Inherit describes. The node's
// is looked for in dir or, for "", in the runtime's folder. On a node that has none, the config stays as it is.
// If the node's is broken, Err says so, and Config has as much as could be read.
func (f File) Inherit(dir string) File {
	installed := installedIn(dir)
	return f.inherit(installed).tunedBy(installed)
}

func (f File) inherit(installed []File) File {
	if slices.ContainsFunc(installed, f.isCopyOf) {
		return f
	}
	f.Node = nodeConfig(installed)
	if f.Node == nil {
		return f
	}
	f.Config, f.Err = netconf.Inherit(f.Data, f.Node.Data)
	switch {
	case f.Node.Err != nil && !f.Node.Standalone():
		f.Err = fmt.Errorf("the node's config, which this one depends on, is broken: %w", f.Node.Err)
	case errors.Is(f.Err, netconf.ErrNodeKey):
		f.Err = fmt.Errorf("%w, and %s has another value; remove the key here, or change it there", f.Err, f.Node.Path)
	}
	return f
}

func installedIn(dir string) (installed []File) {
	for _, dir := range installedDirs(dir) {
		installed = append(installed, oursIn(dir)...)
	}
	return installed
}

// installedDirs lists the folders that may hold the node's config, the likeliest first.
func installedDirs(dir string) []string {
	if dir == "" {
		dir = callersDir()
	}
	dirs := slices.Compact([]string{dir, runtimeconf.UsualConfDir}) // a standalone network is in the usual one, whatever the runtime reads
	self, _ := os.Executable()
	for _, listed := range manifest.ConfDirs(filepath.Dir(self)) {
		if !slices.Contains(dirs, listed) {
			dirs = append(dirs, listed)
		}
	}
	return dirs
}

// isCopyOf reports whether a config has the name and the very settings of a file that
// root installed, as one has that a runtime read from that file.
func (f File) isCopyOf(file File) bool {
	if f.Err != nil || file.Err != nil || f.Bare {
		return false
	}
	config := *f.Config
	config.CNIVersion, config.Unknown = file.CNIVersion, file.Unknown
	return reflect.DeepEqual(&config, file.Config)
}

// nodeConfig picks the config that others inherit from: the one of ours that pods get or, where
// there is none, a standalone one. A file with no "contrail" object is picked like any other, since
// otherwise a later file, which the runtime never uses, would decide. A delegate of Multus's with no
// such object is passed over, if there is a file to pick.
func nodeConfig(installed []File) *File {
	installed = slices.DeleteFunc(slices.Clone(installed), func(f File) bool { return errors.Is(f.Err, ErrNone) })
	if len(installed) == 0 {
		return nil
	}
	decides := func(f File) bool {
		bareDelegate := f.Inline && f.Err == nil && f.Bare
		return !bareDelegate && !f.Standalone()
	}
	if i := slices.IndexFunc(installed, decides); i >= 0 {
		return &installed[i]
	}
	return &installed[0]
}

// IsNodesNetwork reports whether a network's name is that of the node's own config for pods.
// Multus may hold a copy from before the file was renamed, and then the copy's name counts.
func IsNodesNetwork(name string) bool {
	installed := installedIn("")
	first := slices.IndexFunc(installed, func(f File) bool { return f.Err == nil && !f.Standalone() })
	return first >= 0 && installed[first].Name == name
}

// Standalone reports whether a config is for containers outside Kubernetes. Of a
// broken one, only the text can tell.
func (f File) Standalone() bool {
	if f.Err == nil {
		return f.Network != nil
	}
	return regexp.MustCompile(`"network"\s*:`).Match(f.Data)
}
