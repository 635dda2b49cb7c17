// Package diagnose tells a person what is wrong on a node. It looks through package reconcile.
package diagnose

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/opencontrail/cni/internal/confdir"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/logfile"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/reconcile"
	"github.com/opencontrail/cni/internal/runtimeconf"
	"github.com/opencontrail/cni/internal/trace"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// stepTimeout bounds each question to a server.
const stepTimeout = 5 * time.Second

// Options are the commands' flags.
type Options struct {
	Config, ConfDir, BinDir string
	Pod, UID                string
	Bundle, Version         string
	DryRun                  bool

	JSON, Dropped, Follow bool
	UntilEOF              bool
	Limit                 int
	Trace                 trace.Request
}

// Report is a command's result. Its JSON form is its exported fields.
type Report interface {
	Print(io.Writer)
	Sound() bool
}

// ours returns --config, or else the configs of ours on the node.
func (o Options) ours() []confdir.File {
	runtime, _ := runtimeconf.Find("/") // doctor reports the error, and with it come the usual folders
	return confdir.Ours(runtime.ConfDir, o.Config, o.ConfDir)
}

// findConfig loads --config, or else the config of ours that pods get.
func (o Options) findConfig() (confdir.File, error) {
	file := o.ours()[0]
	err := file.Err
	switch {
	case err == nil:
		return file, nil
	case file.Data == nil && o.Config != "":
		return file, fault.Advise(err, "name a readable file with --config")
	case file.Podman:
		return file, fault.Advise(err, recreateNetwork)
	case errors.Is(err, confdir.ErrNone) && podmanDriver() != "":
		return file, fault.Advise(err, "run podman network create --driver opencontrail, or "+reinstall+", or name the file with --config")
	case errors.Is(err, confdir.ErrNone):
		return file, fault.Advise(err, reinstall+", or name the file with --config")
	}
	return file, fault.Advise(err, "correct the file, or "+reinstall)
}

// openNodes returns a node for each state folder in use, with no log. The first is the chosen config's.
func (o Options) openNodes(ctx context.Context) ([]*port.Node, error) {
	_, err := o.findConfig()
	configs := confdir.Valid(o.ours())
	if errors.Is(err, confdir.ErrNone) && podmanDriver() != "" {
		// Pending deletes outlast podman's last network, and each says which servers it is for.
		defaults := netconf.Defaults()
		if _, unused := os.Stat(defaults.StateDir); unused == nil {
			configs, err = []*netconf.Config{defaults}, nil
		}
	}
	if err != nil {
		return nil, err
	}
	if os.Geteuid() != 0 {
		return nil, fault.Advise(errors.New("only root can look into the pods' namespaces"), "run this with sudo")
	}
	nodes, err := reconcile.Nodes(ctx, configs, nil, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	if err := reconcile.CheckInHostNetns(ctx, nodes); errors.Is(err, reconcile.ErrElsewhere) {
		return nil, err
	}
	return nodes, nil
}

// openLog has a command that changes the node write to the plugin's log.
func openLog(nodes []*port.Node, command string) (flush func()) {
	log, flush := logfile.Open(nodes[0].Config.LogFile, nodes[0].Config.LogLevel)
	for i, n := range nodes {
		nodes[i] = n.Logging(log.With("command", command))
	}
	return flush
}

// raiseIntrospectTimeout is for a command that fails without introspect, and so must not take a busy agent for a silent one.
func raiseIntrospectTimeout(nodes ...*port.Node) {
	for _, n := range nodes {
		n.Contrail.IntrospectTimeout = vrouter.ReadTimeout
	}
}
