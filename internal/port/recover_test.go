package port

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/store"
)

// A gc pass looks without a lock, so a DEL may remove the file at any moment.
func TestAPortIsRecoveredWhileItsFileIsRemoved(t *testing.T) {
	const vmi = "8be30302-ff7a-4f94-aaf4-648c8b25d0d3"
	installed := netconf.Defaults()
	installed.Dir = t.TempDir()
	n, err := New(netconf.Defaults(), func() []*netconf.Config { return []*netconf.Config{installed} }, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}

	// A named pipe holds its first reader until the file has been removed.
	path := filepath.Join(installed.Dir, vmi)
	if err := unix.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	removed := make(chan error, 1)
	go func() {
		pipe, err := os.OpenFile(path, os.O_WRONLY, 0)
		removed <- errors.Join(err, os.Remove(path), pipe.Close())
	}()

	if dir := n.RecoverPort(vmi, store.Key{}).Site.Dir; dir != installed.Dir {
		t.Fatalf("the port is put in %s, and its file was in %s", dir, installed.Dir)
	}
	if err := <-removed; err != nil {
		t.Fatal(err)
	}
}
