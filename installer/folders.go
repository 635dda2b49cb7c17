package main

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/internal/confdir"
	"github.com/opencontrail/cni/internal/netconf"
)

// Networks in several config folders can share the binaries.

// usualConfDirs are where a kubelet's runtime, podman 4 and Nomad look.
var usualConfDirs = []string{defaultConfDir, "/opt/cni/config"}

func (n *node) listedFolders() ([]string, error) {
	list, err := inspect(n.bin(confdir.FolderListName))
	if list == nil {
		return nil, err
	}
	return confdir.ParseFolderList(list.data), err
}

// leadsTo reports whether a path as the node has it is the resolved one.
func (n *node) leadsTo(path, resolved string) bool {
	dir, err := n.resolve(path)
	return err == nil && dir == resolved
}

func (n *node) isConfDir(path string) bool { return n.leadsTo(path, n.confDir) }

func planFolderListing(p *plan, n *node) error {
	listed, err := n.listedFolders()
	if err != nil {
		return err
	}
	usual := n.isConfDir(defaultConfDir) && n.leadsTo(defaultBinDir, n.binDir)
	// Uninstall cannot remove binaries from a read-only folder either.
	if !usual && !slices.ContainsFunc(listed, n.isConfDir) && !errors.Is(unix.Access(n.binDir, unix.W_OK), unix.EROFS) {
		writeFolderList(p, n, append(listed, n.givenConfDir), "notes that "+n.givenConfDir+" needs the plugin")
	}
	return nil
}

func planFolderUnlisting(p *plan, n *node) error {
	listed, err := n.listedFolders()
	if slices.ContainsFunc(listed, n.isConfDir) {
		writeFolderList(p, n, slices.DeleteFunc(listed, n.isConfDir), n.givenConfDir+" no longer needs the plugin")
	}
	return err
}

func writeFolderList(p *plan, n *node, dirs []string, why string) {
	if len(dirs) == 0 {
		p.remove(n.bin(confdir.FolderListName), why)
		return
	}
	p.rewrite(n.bin(confdir.FolderListName), []byte(strings.Join(dirs, "\n")+"\n"), why)
}

// configsElsewhere lists the configs of the other folders that may use these
// binaries. Unseen are the listed folders that are not there, which in a
// container proves nothing.
func (n *node) configsElsewhere() (configs []installedConfig, unseen []string, err error) {
	dirs, err := n.listedFolders()
	if err != nil {
		return nil, nil, err
	}
	for _, dir := range dirs {
		if resolved, err := n.resolve(dir); err == nil && resolved != n.confDir && !exists(resolved) {
			unseen = append(unseen, dir)
		}
	}
	// The usual folders go with the usual binaries, if the node has those as well.
	if usual, err := n.resolve(defaultBinDir); err != nil || usual == n.binDir || !exists(filepath.Join(usual, netconf.Type)) {
		dirs = append(dirs, usualConfDirs...)
	}
	if dirs, err = n.resolveAll(dirs); err != nil {
		return nil, nil, err
	}
	for _, dir := range slices.DeleteFunc(dirs, func(dir string) bool { return dir == n.confDir }) {
		found, err := n.configsIn(dir)
		if err != nil {
			return nil, nil, err
		}
		configs = append(configs, found...)
	}
	return configs, unseen, nil
}
