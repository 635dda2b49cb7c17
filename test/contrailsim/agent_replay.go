package contrailsim

import (
	"os"
	"path/filepath"

	"github.com/vishvananda/netlink"
)

// readFiles returns a function for each port file that a starting agent
// replays. Like the agent, it passes over any file that it cannot use.
func (a *Agent) readFiles() ([]func(), error) {
	if err := os.MkdirAll(a.dir, 0o755); err != nil {
		return nil, err
	}
	var replays []func()
	for _, body := range filesIn(a.dir) {
		if post, err := a.parsePort(body); err == nil && (post.Type == typeRemote || linkExists(post.Link)) {
			replays = append(replays, func() { a.addPort(post) })
		}
	}
	if a.sim.Release == R32 {
		return replays, nil
	}

	vmDir := filepath.Join(a.dir, "vm")
	if err := os.MkdirAll(vmDir, 0o755); err != nil {
		return nil, err
	}
	var bodies [][]byte
	if a.sim.Release == R41 {
		bodies = filesIn(vmDir)
	} else {
		folders, _ := os.ReadDir(vmDir)
		for _, folder := range folders {
			bodies = append(bodies, filesIn(filepath.Join(vmDir, folder.Name()))...)
		}
	}
	for _, body := range bodies {
		if post, err := a.parseVM(body); err == nil && linkExists(post.Link) {
			replays = append(replays, func() { a.addVMPort(post) })
		}
	}
	return replays, nil
}

// filesIn reads every file whose name starts with a uuid, "<uuid>.tmp" included.
func filesIn(dir string) [][]byte {
	var bodies [][]byte
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !entry.Type().IsRegular() || asUUID(entry.Name()) == nilUUID {
			continue
		}
		if body, err := os.ReadFile(filepath.Join(dir, entry.Name())); err == nil {
			bodies = append(bodies, body)
		}
	}
	return bodies
}

func linkExists(name string) bool {
	_, err := netlink.LinkByName(name)
	return err == nil
}
