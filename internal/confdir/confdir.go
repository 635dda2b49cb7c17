// Package confdir knows which configs a runtime uses.
//
// It does without libcni, which would bring OpenTelemetry into the memory of every call.
package confdir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/nodefs"
)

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

// Load reads a config file. Of one that is too large, it reads just enough for netconf to refuse it.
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
