package main

import (
	"io/fs"
	"testing"
)

func TestLoopbackIsKeptOrMended(t *testing.T) {
	for name, have := range map[string]struct {
		content string
		mode    fs.FileMode
		kept    bool
	}{
		"somebody else's":        {otherPlugin, 0o700, true},
		"another build":          {ourLoopback + "other", 0o755, true},
		"needs the node's shell": {"#!/not/in/our/image\n", 0o755, true},
		"empty":                  {"", 0o755, false},
		"half copied":            {ourLoopback[:len(ourLoopback)/2], 0o755, false},
		"all but the last bytes": {ourLoopback[:len(ourLoopback)-8], 0o755, false},
		"not executable":         {otherPlugin, 0o644, false},
		"crashes":                {"#!/bin/sh\nexit 2\n", 0o755, false},
		"not a plugin":           {"#!/bin/sh\necho {}\n", 0o755, false},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t)
			n.put(loopbackPath, have.content, have.mode)
			n.put("opt/cni/bin/portmap", otherPlugin, 0o755)
			n.run("install")
			n.holds("opt/cni/bin/portmap", otherPlugin)
			if have.kept {
				n.holds(loopbackPath, have.content)
				n.run("install", "--replace-loopback")
			}
			n.holds(loopbackPath, ourLoopback)
		})
	}
}

func TestLoopbackSymlink(t *testing.T) {
	for target, want := range map[string]string{"/shared/multicall": "-> /shared/multicall", "/gone": "-rwxr-xr-x", "loopback": "-rwxr-xr-x"} {
		n := newNode(t)
		n.put("shared/multicall", otherPlugin, 0o755)
		n.link(loopbackPath, target)
		n.run("install")
		says(t, n.files()[loopbackPath], want)
	}
}
