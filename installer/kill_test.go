package main

import (
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// killAt kills the installer once it has done that many things to the two
// folders, and reports whether it had finished by then.
func (n *testNode) killAt(step int, args ...string) (finished bool) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	n.must(err)
	events := os.NewFile(uintptr(fd), "inotify")
	defer events.Close()
	for _, dir := range []string{"opt/cni/bin", "etc/cni/net.d"} {
		n.must(os.MkdirAll(n.path(dir), 0o755))
		_, err := unix.InotifyAddWatch(fd, n.path(dir), unix.IN_CREATE|unix.IN_MODIFY|unix.IN_ATTRIB|unix.IN_MOVED_TO|unix.IN_DELETE)
		n.must(err)
	}
	cmd := n.command(args...)
	n.must(cmd.Start())
	go func() {
		// The kernel pads a name to a multiple of the header's size, so this
		// has room for any one event here, and never for two.
		event := make([]byte, 4*unix.SizeofInotifyEvent-1)
		for range step {
			if _, err := events.Read(event); err != nil {
				return
			}
		}
		_ = cmd.Process.Kill()
	}()
	err = cmd.Wait()
	if cmd.ProcessState.Exited() {
		n.must(err)
	}
	return cmd.ProcessState.Exited()
}

func TestKilledAtAnyStep(t *testing.T) {
	installed := func(n *testNode) {
		n.supply("tuning")
		n.run("install", "--apiserver=192.0.2.10")
		n.put(pluginPath, olderPlugin, 0o755)
	}
	likeSalt := []string{"install", "--apiserver=192.0.2.10"} // only the manifest can tell the two configs apart
	for name, scenario := range map[string]struct {
		prepare func(*testNode)
		args    []string
	}{
		"first install":          {func(*testNode) {}, []string{"install"}},
		"upgrade":                {installed, []string{"install", "--mtu=1400"}},
		"to a conflist":          {installed, []string{"install", "--chain=tuning"}},
		"uninstall":              {installed, []string{"uninstall"}},
		"over Salt":              {(*testNode).setUpBySalt, likeSalt},
		"back to Salt":           {func(n *testNode) { n.setUpBySalt(); n.run(likeSalt...) }, []string{"uninstall"}},
		"back to Salt in a mesh": {func(n *testNode) { n.setUpBySalt(); n.run("install"); n.joinMesh(meshEntry) }, []string{"uninstall"}},
		"replace official":       {(*testNode).runsOfficial, []string{"install", "--replace-official"}},
		"restore official":       {func(n *testNode) { n.runsOfficial(); n.run("install", "--replace-official") }, []string{"uninstall"}},
	} {
		t.Run(name, func(t *testing.T) {
			reference := newNode(t)
			scenario.prepare(reference)
			before := reference.files()
			reference.run(scenario.args...)
			after := reference.files()

			// A kill can come too late, so one finished run does not end the search.
			for step, finished := 1, 0; finished < 2; step++ {
				n := newNode(t)
				scenario.prepare(n)
				if n.killAt(step, scenario.args...) {
					finished++
				}
				checkWorks(t, before, after, n.files())
				n.run(scenario.args...)
				same(t, after, n.files())
				n.must(os.RemoveAll(n.root))
			}
		})
	}
}

// checkWorks checks a node that was stopped on its way from before to after.
func checkWorks(t *testing.T, before, after, now map[string]string) {
	t.Helper()
	for _, names := range []map[string]string{before, now} {
		for name := range names {
			hidden := strings.Contains(name, "/.") && strings.HasSuffix(name, ".tmp")
			if !hidden && name != manifestPath && !slices.Contains([]string{before[name], after[name]}, now[name]) {
				t.Fatalf("%s is %q: neither the old file nor the new", name, now[name])
			}
		}
	}
	configured := func(files map[string]string) bool { return files[confPath]+files[conflistPath] != "" }
	if configured(now) && (now[pluginPath] == "" || now[loopbackPath] == "" || now[portmapPath] == "") {
		t.Fatalf("a config without its binaries: %v", now)
	}
	if configured(before) && configured(after) && !configured(now) {
		t.Fatalf("the node lost its config: %v", now)
	}
}
