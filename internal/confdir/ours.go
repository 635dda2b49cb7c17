package confdir

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/opencontrail/cni/internal/manifest"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/nodefs"
	"github.com/opencontrail/cni/internal/runtimeconf"
)

// ErrNone means that a folder holds no config of ours.
var ErrNone = errors.New("has no config for this plugin")

// callersDir is the config folder of the runtime that has called the plugin. A runtime's
// config that cannot be read is doctor's to report, and leaves a call the usual folder.
var callersDir = sync.OnceValue(func() string {
	runtime, _ := runtimeconf.OfCaller()
	return runtime.ConfDir
})

// OursOfCaller is Ours for a call of the plugin.
func OursOfCaller() []File { return Ours(callersDir(), "", "") }

// Ours returns the config at path. If path is "", it returns this plugin's configs in dir.
// If dir is "" too, it returns those in runtimeDir, followed by the standalone networks of podman and Nomad.
//
// There is always at least one File, and any may be broken. The one that pods get comes first,
// so Multus's delegate precedes the file that it was copied from. A config that has no
// "contrail" object is given the node's settings.
func Ours(runtimeDir, path, dir string) (files []File) {
	dir = cmp.Or(dir, runtimeDir)
	switch {
	case path != "":
		files = []File{Load("/", path)}
	case dir == runtimeDir:
		files = oursIn(dir, slices.Concat(standaloneOutside(dir), podmanNetworks())...)
	default:
		files = oursIn(dir)
	}
	for i, file := range files {
		if file.Err == nil && file.Bare {
			files[i] = file.Inherit(dir)
		} else {
			files[i] = file.tunedBy([]File{file})
		}
	}
	return files
}

// oursIn returns at least one File, if only to carry the error.
func oursIn(dir string, others ...File) []File {
	files, err := List("/", dir)
	if len(files) > 0 {
		files = append(files[0].Delegates(), files...)
	}
	var ours []File
	var lookalikes []File // cannot be parsed, but mention Contrail, and so may be ours
	for _, file := range files {
		if _, badKey := errors.AsType[*netconf.KeyError](file.Err); file.Err == nil || badKey {
			ours = append(ours, file)
		} else if !errors.Is(file.Err, netconf.ErrNotOurs) && bytes.Contains(append(file.Data, file.Path...), []byte("contrail")) {
			lookalikes = append(lookalikes, file)
		}
	}
	ours = slices.Concat(ours, lookalikes, others)
	if ours == nil {
		return []File{{Err: cmp.Or(err, fmt.Errorf("%s %w", dir, ErrNone))}}
	}
	return ours
}

// Valid returns the valid configs among some files.
func Valid(files []File) (configs []*netconf.Config) {
	for _, file := range files {
		if file.Err == nil {
			configs = append(configs, file.Config)
		}
	}
	return configs
}

// standaloneOutside returns the standalone networks that the installer has placed in other folders than dir, such as Nomad's.
func standaloneOutside(dir string) (files []File) {
	for _, other := range manifest.AllConfDirs() {
		if !nodefs.IsSameFile(other, dir) {
			files = append(files, slices.DeleteFunc(oursIn(other), func(f File) bool { return f.Config == nil || !f.Standalone() })...)
		}
	}
	return files
}
