package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// checkExecutable refuses a folder from which the runtime could run nothing.
// One that is yet to be made will be on its parent's mount.
func checkExecutable(dir string) error {
	var stat unix.Statfs_t
	switch err := unix.Statfs(dir, &stat); {
	case errors.Is(err, fs.ErrNotExist) && dir != "/":
		return checkExecutable(filepath.Dir(dir))
	case err != nil:
		return fmt.Errorf("%s: %w", dir, err)
	case stat.Flags&unix.ST_NOEXEC != 0:
		return fmt.Errorf("%s is mounted noexec, so the runtime could not run the plugin; remount it with exec, or give the runtime and --bin-dir another folder", dir)
	}
	return nil
}

// mountSources holds the folder that each bind mount had as its source when it
// was first seen, by the mount's ID and place.
type mountSources map[string]string

// check fails once the node has moved or deleted a folder that is mounted at
// or above one of dirs. The mount goes on showing the old one, which no runtime reads.
func (seen mountSources) check(dirs ...string) error {
	table, _ := os.ReadFile("/proc/self/mountinfo") // without /proc there is no pod to restart
	escape := strings.NewReplacer(" ", `\040`, "\t", `\011`, "\n", `\012`, `\`, `\134`).Replace
	for _, dir := range dirs {
		for line := range strings.Lines(string(table)) {
			fields := strings.Fields(line)
			if len(fields) < 5 || !strings.HasPrefix(escape(dir)+"/", fields[4]+"/") {
				continue
			}
			mount, source := fields[0]+" "+fields[4], fields[3]
			if first, ok := seen[mount]; ok && first != source {
				return fmt.Errorf("the folder mounted at %s was moved or deleted on the node, and has to be mounted anew", fields[4])
			}
			seen[mount] = source
		}
	}
	return nil
}
