// Package confdir knows which configs a runtime uses.
//
// It does without libcni, which would bring OpenTelemetry into the memory of every call.
package confdir

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"

	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/nodefs"
	"github.com/opencontrail/cni/internal/runtimeconf"
)

// ErrNone means that a folder holds no config of ours.
var ErrNone = errors.New("has no config for this plugin")

// File is one config: a file, or a delegate inside one.
type File struct {
	Path string
	Data []byte
	// Either it is ours and valid, or Err says why not.
	*netconf.Config
	Err error
	// Podman means that it is no CNI config, but a network of podman's with our netavark driver.
	Podman bool
	// Node is the config that this one has inherited from, if there is one.
	Node *File
	// Inline means that it is a delegate inside a file.
	Inline bool

	root nodefs.Root
}

// Load reads a file, though of an oversized one just enough for netconf to refuse it.
func Load(root nodefs.Root, path string) File {
	file, err := root.Open(path)
	if err != nil {
		return File{Path: path, Err: err}
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, netconf.MaxSize+1))
	if err != nil {
		return File{Path: path, Err: err}
	}
	return Parse(root, path, data)
}

// Parse is Load for a file that has been read already, or that is yet to be written.
func Parse(root nodefs.Root, path string, data []byte) File {
	file := parse(path, data)
	file.root = root
	return file
}

func parse(path string, data []byte) File {
	if network, ok := ParsePodman(data); ok {
		return network.file(path, data)
	}
	config, err := netconf.ParseFile(data)
	if err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return File{Path: path, Data: data, Config: config, Err: err}
}

// List loads the files that a runtime considers, in its order. The first is its pick.
func List(root nodefs.Root, dir string) (files []File, err error) {
	entries, err := root.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if entry.IsDir() || !IsConfigName(path) {
			continue
		}
		if info, err := root.Stat(path); err == nil && !info.Mode().IsRegular() { // reading a pipe would never end
			files = append(files, File{Path: path, Err: fmt.Errorf("%s is not a regular file", path)})
		} else {
			files = append(files, Load(root, path))
		}
	}
	return files, err
}

// IsConfigName reports whether runtimes load a file of that name.
func IsConfigName(path string) bool {
	return slices.Contains([]string{".conf", ".conflist", ".json"}, filepath.Ext(path))
}

// callersDir is the config folder of the runtime that has called the plugin. A runtime's
// config that cannot be read is doctor's to report, and leaves a call the usual folder.
var callersDir = sync.OnceValue(func() string {
	runtime, _ := runtimeconf.OfCaller()
	return runtime.ConfDir
})

// OursOfCaller is Ours for a call of the plugin.
func OursOfCaller() []File { return Ours(callersDir(), "", "") }

// Ours returns the config at path or, for "", those of ours in dir, which is
// runtimeDir if that is "" too. They may be broken. The one that pods get
// comes first, so Multus's delegate precedes the file that it was copied from.
// podman's networks follow those of the runtime's own folder. A bare config
// has the node's settings.
func Ours(runtimeDir, path, dir string) (files []File) {
	dir = cmp.Or(dir, runtimeDir)
	switch {
	case path != "":
		files = []File{Load("/", path)}
	case dir == runtimeDir:
		files = oursIn(dir, podmanNetworks()...)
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
func oursIn(dir string, podman ...File) []File {
	files, err := List("/", dir)
	if len(files) > 0 {
		files = append(files[0].Delegates(), files...)
	}
	var ours, lookalikes []File
	for _, file := range files {
		if _, badKey := errors.AsType[*netconf.KeyError](file.Err); file.Err == nil || badKey {
			ours = append(ours, file)
		} else if !errors.Is(file.Err, netconf.ErrNotOurs) && bytes.Contains(append(file.Data, file.Path...), []byte("contrail")) {
			lookalikes = append(lookalikes, file)
		}
	}
	if ours = slices.Concat(ours, lookalikes, podman); ours == nil {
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

// NetworkName is the "name" of any plugin's config, or "".
func (f File) NetworkName() string {
	var config struct{ Name string }
	_ = json.Unmarshal(f.Data, &config) // a broken one has none
	return config.Name
}

// Types lists the binaries that a config calls, reading it as strictly as a runtime does.
func (f File) Types() ([]string, error) {
	var config struct {
		Type    string
		Plugins []struct{ Type string }
	}
	err := json.Unmarshal(f.Data, &config)
	if len(config.Plugins) == 0 {
		return []string{config.Type}, err
	}
	var types []string
	for _, plugin := range config.Plugins {
		types = append(types, plugin.Type)
	}
	return types, err
}
