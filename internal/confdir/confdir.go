// Package confdir knows which configs a runtime uses, and asks plugins what they support.
//
// It does without libcni, which would bring OpenTelemetry into the memory of every call.
package confdir

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/opencontrail/cni/internal/netconf"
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

	inline bool // it is a delegate inside a file
}

// load reads a file, though of an oversized one just enough for netconf to refuse it.
func load(path string) File {
	file, err := os.Open(path)
	if err != nil {
		return File{Path: path, Err: err}
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, netconf.MaxSize+1))
	if err != nil {
		return File{Path: path, Err: err}
	}
	return parse(path, data)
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
func List(dir string) (files []File, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if entry.IsDir() || !slices.Contains([]string{".conf", ".conflist", ".json"}, filepath.Ext(path)) {
			continue
		}
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() { // reading a pipe would never end
			files = append(files, File{Path: path, Err: fmt.Errorf("%s is not a regular file", path)})
		} else {
			files = append(files, load(path))
		}
	}
	return files, err
}

// Ours returns the config at path or, for "", those of ours in dir, which is the
// runtime's own folder if that is "" too. They may be broken. The one that pods get
// comes first, so Multus's delegate precedes the file that it was copied from.
// podman's networks follow those of the runtime's own folder. A bare config
// has the node's settings.
func Ours(path, dir string) (files []File) {
	if path != "" {
		files = []File{load(path)}
	} else if usual := FindRuntime().ConfDir; dir == "" || dir == usual {
		files = oursIn(usual, podmanNetworks(FindPodman("/").NetworkDir)...)
	} else {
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
	files, err := List(dir)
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

// Versions asks a plugin which CNI versions it supports. It is run under the
// given name, since path may be one program for all plugins, as k3s has.
func Versions(ctx context.Context, path, name string) ([]string, error) {
	cmd := exec.CommandContext(ctx, path)
	cmd.Args[0] = name
	// Old plugins insist on every variable, even for VERSION.
	cmd.Env = []string{"CNI_COMMAND=VERSION", "CNI_CONTAINERID=none", "CNI_NETNS=none", "CNI_IFNAME=lo", "CNI_PATH=none"}
	cmd.Stdin, cmd.WaitDelay = strings.NewReader(`{"cniVersion":"0.3.1"}`), time.Second
	out, err := cmd.Output()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		return nil, fmt.Errorf("%w, saying %.200q", err, append(out, exit.Stderr...))
	} else if err != nil {
		return nil, err
	}
	var reply struct{ SupportedVersions []string }
	if json.Unmarshal(out, &reply) != nil || len(reply.SupportedVersions) == 0 {
		return nil, errors.New("it lists no CNI version")
	}
	return reply.SupportedVersions, nil
}
