package main

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// testNode is a scratch root. Its methods take paths relative to that.
type testNode struct {
	*testing.T
	root string
}

func newNode(t *testing.T) *testNode {
	root, err := filepath.EvalSymlinks(t.TempDir())
	n := &testNode{t, root}
	n.must(err)
	return n
}

func (n *testNode) must(err error) {
	n.Helper()
	if err != nil {
		n.Fatal(err)
	}
}

func (n *testNode) path(name string) string { return filepath.Join(n.root, name) }

// put replaces a file in one step, which a watching installer cannot come between.
func (n *testNode) put(name, content string, mode fs.FileMode) string {
	n.Helper()
	n.must(os.MkdirAll(filepath.Dir(n.path(name)), 0o755))
	n.must(os.WriteFile(n.path("staged"), []byte(content), mode))
	n.must(os.Chmod(n.path("staged"), mode))
	n.must(os.Rename(n.path("staged"), n.path(name)))
	return n.path(name)
}

// putSharedPlugins gives the node a working loopback and portmap of the site's.
func (n *testNode) putSharedPlugins() {
	n.Helper()
	n.put(loopbackPath, otherPlugin, 0o755)
	n.put(portmapPath, ourPortmap+"the site's", 0o755)
}

// supply gives the node working plugins for its configs to call. files leaves them out while they are unchanged.
func (n *testNode) supply(names ...string) {
	n.Helper()
	for _, name := range names {
		n.put("opt/cni/bin/"+name, suppliedPlugin, 0o755)
	}
}

func (n *testNode) link(name, target string) {
	n.Helper()
	n.must(os.MkdirAll(filepath.Dir(n.path(name)), 0o755))
	n.must(os.Symlink(target, n.path(name)))
}

// read returns "" for a missing file.
func (n *testNode) read(name string) string {
	data, _ := os.ReadFile(n.path(name))
	return string(data)
}

func (n *testNode) holds(name, want string) {
	n.Helper()
	if got := n.read(name); got != want {
		n.Fatalf("%s holds %d bytes, %.60q; want %d bytes, %.60q", name, len(got), got, len(want), want)
	}
}

// files describes everything but folders and supplied plugins.
func (n *testNode) files() map[string]string {
	n.Helper()
	found := map[string]string{}
	n.must(filepath.WalkDir(n.root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		name := strings.TrimPrefix(path, n.root+"/")
		info, err := entry.Info()
		if target, linkErr := os.Readlink(path); linkErr == nil {
			found[name] = "-> " + target
		} else if err == nil && n.read(name) != suppliedPlugin {
			found[name] = fmt.Sprintf("%v %.8x", info.Mode(), sha256.Sum256([]byte(n.read(name))))
		}
		return err
	}))
	return found
}

func (n *testNode) hasOnly(names ...string) {
	n.Helper()
	var got []string
	for name := range n.files() {
		got = append(got, name)
	}
	slices.Sort(got)
	slices.Sort(names)
	same(n.T, names, got)
}

// isUntouched also fails on a folder.
func (n *testNode) isUntouched() {
	n.Helper()
	if entries, err := os.ReadDir(n.root); err != nil || len(entries) > 0 {
		n.Fatalf("the root holds %v (%v), want nothing", entries, err)
	}
}
