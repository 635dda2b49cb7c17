package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"syscall"
	"time"

	"github.com/opencontrail/cni/internal/hostport"
	plugins "github.com/opencontrail/cni/internal/program"
)

const versionTimeout = 10 * time.Second

// sharedPlugins are the CNI project's plugins that we ship. Other networks use them too,
// so a working one is left alone, and ours stays after uninstall.
var sharedPlugins = []string{portmapName, loopbackName}

// planShared places portmap first, so that an older one in the archive does not take its place.
func (s *sources) planShared(p *plan, n *node) error {
	if err := s.planPortmap(p, n); err != nil {
		return err
	}
	if err := s.planLoopback(p, n); err != nil {
		return err
	}
	return reviewPortmap(p, n)
}

func (s *sources) planLoopback(p *plan, n *node) error {
	path := n.bin(loopbackName)
	fault, err := n.faultOf(loopbackName)
	if err != nil {
		return err
	}
	if fault == "" && !s.ReplaceLoopback {
		p.removeTemp(path)
		return nil
	}
	if s.offline && s.CNIArchive != "" {
		if fault == "" {
			return nil // only the archive could tell whether this one came from it
		}
		return fmt.Errorf("%s: %s", path, fault)
	}
	loopback, others, err := s.standardPlugins()
	if err != nil {
		return err
	}
	// Loopback comes last, so that the next run finishes an interrupted unpacking.
	for _, other := range others {
		if path := n.bin(other.name); !exists(path) && !p.touches(path) {
			p.write(path, other.file, "missing")
		}
	}
	return p.placeShared(path, loopback)
}

// planPortmap goes on without one where it has none or cannot write it, since only host ports need it.
func (s *sources) planPortmap(p *plan, n *node) error {
	path := n.bin(portmapName)
	fault, err := n.faultOf(portmapName)
	if err != nil {
		return err
	}
	if !s.ReplacePortmap && (fault == "" || n.hasReadOnlyBinDir()) {
		p.removeTemp(path)
		return nil
	}
	portmap, err := s.shipped(portmapName)
	if errors.Is(err, fs.ErrNotExist) && !s.ReplacePortmap {
		return nil
	} else if err != nil {
		return fmt.Errorf("cannot get %s: %w", portmapName, err)
	}
	return p.placeShared(path, portmap)
}

// placeShared keeps a copy of the site's program, if that is worth having.
func (p *plan) placeShared(path string, want *file) error {
	have, err := inspect(path)
	if err != nil {
		return err
	}
	if have.foreign() || exists(path+displacedExt) {
		return p.place(path, want)
	}
	return p.ensure(path, want)
}

// reviewPortmap warns of a portmap that stays, and with which no host port would work.
func reviewPortmap(p *plan, n *node) error {
	const effect = "so a pod with a host port cannot start"
	if p.touches(n.bin(portmapName)) {
		return nil
	}
	fault, err := n.faultOf(portmapName)
	if err != nil {
		return err
	}
	if fault != "" {
		p.warnf("%s: %s, %s; that takes a %s beside this program, and a folder that it can write", n.bin(portmapName), fault, effect, portmapName)
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), versionTimeout)
	defer cancel()
	path, err := n.follow(n.bin(portmapName))
	if err == nil && errors.Is(hostport.CheckKnowsMasqAll(ctx, path), hostport.ErrTooOld) {
		p.warnf("%s is older than 1.2.0, %s; pass --replace-portmap", n.bin(portmapName), effect)
	}
	return err
}

// faultOf says what is wrong with one of the node's shared plugins, or returns "".
func (n *node) faultOf(name string) (string, error) {
	path, err := n.follow(n.bin(name))
	if errors.Is(err, syscall.ELOOP) {
		return "a loop of symlinks", nil
	}
	if err != nil {
		return "", err
	}
	have, err := inspect(path)
	switch {
	case err != nil:
		return "", err
	case have == nil:
		return "missing", nil
	case have.mode&0o100 == 0:
		return "not executable", nil
	case !isWhole(have.data):
		return "not a whole program", nil
	}
	return n.askVersion(name), nil
}

func (n *node) askVersion(name string) (fault string) {
	ctx, cancel := context.WithTimeout(context.Background(), versionTimeout)
	defer cancel()
	_, err := plugins.Versions(ctx, n.root, strings.TrimPrefix(n.bin(name), n.root))
	if errors.Is(err, plugins.ErrCannotRunHere) {
		// The file is whole, and what is missing is its interpreter: our image
		// has no libc and no shell, whereas the node has.
		return ""
	}
	if err != nil {
		return err.Error()
	}
	return ""
}
