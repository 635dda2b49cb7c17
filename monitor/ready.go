package main

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"

	"github.com/opencontrail/cni/internal/attach"
	"github.com/opencontrail/cni/internal/confdir"
	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/preflight"
	"github.com/opencontrail/cni/internal/runtimeconf"
)

// checkReady says whether a pod could start, and logs the reason whenever that changes.
func (m *monitor) checkReady(ctx context.Context) error {
	err := m.whyUnready(ctx)
	if ctx.Err() == nil { // a prober that hangs up says nothing of the node
		m.complain("readiness", err)
	}
	return err
}

func (m *monitor) whyUnready(ctx context.Context) error {
	runtime := m.runtime()
	file := confdir.Ours(runtime.ConfDir, m.config, m.confDir)[0]
	// The installer's findings come first, since they say why there is no config.
	if err := preflight.Err(m.checkFiles(ctx, runtime, file)); err != nil {
		return err
	}
	if file.Err != nil {
		return file.Err
	}
	return checkServers(ctx, file)
}

// checkFiles says whether the node's files let a pod start. In the DaemonSet it takes the
// installer's findings, since only the installer's container sees the whole node.
func (m *monitor) checkFiles(ctx context.Context, runtime runtimeconf.Runtime, ours confdir.File) []preflight.Finding {
	if status := os.Getenv(preflight.StatusVariable); status != "" {
		return preflight.ReadStatus(status)
	}
	if ours.Err != nil || ours.Standalone() { // podman and Nomad have folders of their own
		return nil
	}
	node := preflight.Node{Root: "/", Runtime: runtime.WithFolders(m.confDir, m.binDir)}
	if m.binDir == "" {
		node = node.WithInstalledPrograms(ours)
	}
	return node.CheckPods(ctx, ours.Path)
}

// checkServers is STATUS for a config, and the control node too.
func checkServers(ctx context.Context, file confdir.File) error {
	n, err := port.New(file.Config, func() []*netconf.Config { return nil }, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	if err := attach.Status(ctx, n, checkFolder); err != nil {
		return err
	}
	if _, away := n.Contrail.ControlNode(ctx); !errors.Is(away, contrail.ErrNoIntrospect) {
		return away
	}
	return nil
}

// checkFolder ignores a folder that the monitor may not write in, or does not see. That says
// nothing of ADD, which has all of root's rights and all the host's folders.
func checkFolder(dir string) error {
	err := port.CheckWritable(dir)
	if _, unseen := os.Stat(dir); errors.Is(err, fs.ErrPermission) || errors.Is(unseen, fs.ErrNotExist) {
		return nil
	}
	return err
}
