package node

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/pkg/configapi"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// apiCheckTimeout leaves STATUS the time to ask the agent afterwards.
const apiCheckTimeout = 3 * time.Second

// CheckAPI verifies that the config API answers and accepts the credentials,
// and that the configured network exists.
func (n *Node) CheckAPI(ctx context.Context) error {
	api, err := n.API()
	if err != nil {
		return err
	}
	if n.Config.Network != nil {
		return n.CheckNetwork(ctx)
	}
	// "Not found" comes only after the token is accepted, and needs no role.
	_, err = api.Resolve(ctx, configapi.KindVM, []string{"opencontrail-cni-probe"})
	if errors.Is(err, configapi.ErrNotFound) {
		return nil
	}
	return err
}

// CheckAPIIfUsed is CheckAPI for a caller that polls. A probe of the release
// costs an old agent memory, so there is one only when the verdict hangs on it.
func (n *Node) CheckAPIIfUsed(ctx context.Context) error {
	if !n.UsesAPI(vrouter.NoLookup) {
		return nil
	}
	apiCtx, cancel := context.WithTimeout(ctx, apiCheckTimeout)
	defer cancel()
	err := n.CheckAPI(apiCtx)
	if err == nil || n.UsesAPI(vrouter.LookupByName) {
		return err
	}
	if hasLookup, _ := n.Agent.HasLookup(ctx); hasLookup {
		return nil
	}
	return err
}

// Folders lists the folders that ADD has to write in.
func (n *Node) Folders() []string {
	if n.nested() {
		return []string{n.Config.StateDir}
	}
	return []string{n.Config.StateDir, n.Config.Dir}
}

// CheckWritable verifies that a folder can be made and written in, and does neither.
func CheckWritable(dir string) error {
	existing := dir
	var disk unix.Statfs_t
	err := unix.Statfs(existing, &disk)
	for errors.Is(err, fs.ErrNotExist) && existing != "/" {
		existing = filepath.Dir(existing)
		err = unix.Statfs(existing, &disk)
	}
	if err == nil {
		err = unix.Access(existing+"/.", unix.W_OK)
	}
	if err == nil && (disk.Blocks > 0 && disk.Bfree == 0 || disk.Files > 0 && disk.Ffree == 0) {
		err = unix.ENOSPC
	}
	if err != nil {
		return fmt.Errorf("cannot write in %s: %w", dir, err)
	}
	return nil
}
