package diagnose

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/opencontrail/cni/pkg/netconf"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/fault"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/node"
)

// configFile is the config that the commands work from.
type configFile struct {
	path string
	data []byte
	*netconf.Config
}

// runtimeConfigs lists the files that a runtime considers, in its order.
func runtimeConfigs(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var paths []string
	for _, entry := range entries {
		if !entry.IsDir() && slices.Contains([]string{".conf", ".conflist", ".json"}, filepath.Ext(entry.Name())) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths, nil
}

// readLimited reads just enough of an oversized file for netconf to refuse it.
func readLimited(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, netconf.MaxSize+1))
}

func loadConfig(path string) (configFile, error) {
	file := configFile{path: path}
	var err error
	if file.data, err = readLimited(path); err != nil {
		return file, fault.Advise(err, "name a readable file with --config")
	}
	if file.Config, err = netconf.ParseFile(file.data); err != nil {
		return file, fault.Advise(fmt.Errorf("%s: %w", path, err), "correct the file, or "+reinstall)
	}
	return file, nil
}

// findConfig loads --config, or else the first file that is ours or, being broken, looks it.
func (o options) findConfig() (configFile, error) {
	if o.config != "" {
		return loadConfig(o.config)
	}
	paths, err := runtimeConfigs(o.confDir)
	if err != nil {
		return configFile{}, err
	}
	var broken error
	for _, path := range paths {
		file, err := loadConfig(path)
		if _, badKey := errors.AsType[*netconf.KeyError](err); err == nil || badKey {
			return file, err
		}
		if !errors.Is(err, netconf.ErrNotOurs) && bytes.Contains(append(file.data, path...), []byte("contrail")) {
			broken = cmp.Or(broken, err)
		}
	}
	return configFile{}, cmp.Or(broken, fault.Advise(fmt.Errorf("%s has no config for this plugin", o.confDir),
		reinstall+", or name the file with --config"))
}

// openNode is the node that the chosen config describes.
func (o options) openNode() (*node.Node, error) {
	file, err := o.findConfig()
	if err != nil {
		return nil, err
	}
	return file.lookOnly()
}

// lookOnly is the node, for a command that has nothing to log.
func (f configFile) lookOnly() (*node.Node, error) {
	if os.Geteuid() != 0 {
		return nil, fault.Advise(errors.New("only root can look into the pods' namespaces"), "run this with sudo")
	}
	n, err := node.New(f.Config, slog.New(slog.DiscardHandler))
	if err == nil && n.Blind() {
		return nil, fault.Advise(errors.New("the pods' host links are in another network namespace than this command"),
			"run it on the host's network")
	}
	return n, err
}
