package confdir

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"

	"github.com/opencontrail/cni/pkg/netconf"
)

// Inherit gives a bare config the settings of the node's config, which is in dir or,
// for "", in the runtime's folder. On a node that has none, it keeps the defaults.
// If that config is broken, Err says so, and Config has as much as could be read.
func (f File) Inherit(dir string) File {
	if dir == "" {
		dir = FindRuntime().ConfDir
	}
	if f.Node = nodeConfig(dir); f.Node == nil {
		f.Node = nodeConfig(usualConfDir) // the installer's default, whatever the runtime reads
	}
	if f.Node == nil {
		return f
	}
	config, err := netconf.Inherit(f.Data, f.Node.Data)
	if config != nil {
		f.Config = config
	}
	if err != nil {
		f.Err = fmt.Errorf(`the config has no "contrail" object, and the node's is broken: %w`, cmp.Or(f.Node.Err, err))
	}
	return f
}

// nodeConfig finds the config of ours that pods get. A bare file counts, so that one
// which the runtime passes over never decides. A bare delegate leaves it to the files.
func nodeConfig(dir string) *File {
	for _, file := range oursIn(dir) {
		if !errors.Is(file.Err, ErrNone) && !file.standalone() && (!file.inline || file.Err != nil || !file.Bare) {
			return &file
		}
	}
	return nil
}

// standalone reports whether a config is for containers outside Kubernetes. Of a
// broken one, only the text can tell.
func (f File) standalone() bool {
	if f.Err == nil {
		return f.Network != nil
	}
	return regexp.MustCompile(`"network"\s*:`).Match(f.Data)
}
