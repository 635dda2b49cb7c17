package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// ownFolders start empty, so that no result depends on the machine's runtimes.
// A read-only mount would still let a program use their sockets and devices.
var ownFolders = []string{"/dev", "/etc", "/opt", "/run", "/tmp", "/var", "/usr/share/containers"}

// borrowed is what those folders get back from the machine, read-only.
var borrowed = []string{
	"/dev/full", "/dev/net/tun", "/dev/null", "/dev/random", "/dev/tty", "/dev/urandom", "/dev/zero",
	"/etc/alternatives", "/etc/ca-certificates", "/etc/pki", "/etc/ssl",
}

// copied files are not mounted, because a mount breaks when the machine replaces its file.
var copied = []string{
	// To run the machine's programs.
	"/etc/group", "/etc/ld.so.cache", "/etc/nsswitch.conf", "/etc/passwd", "/etc/protocols", "/etc/services",
	// For Go to download modules.
	"/etc/gitconfig", "/etc/hosts", "/etc/resolv.conf",
}

// markFile tells a process that it is confined, whatever environment it was given.
const markFile = "/dev/confined"

func makeOwnFolders() error {
	files := map[string][]byte{"/etc/machine-id": []byte("7e57bed07e57bed07e57bed07e57bed0\n"), markFile: nil}
	for _, path := range copied {
		if data, err := os.ReadFile(path); err == nil { // not every machine has them all
			files[path] = data
		}
	}
	for _, folder := range ownFolders {
		err := unix.Mount("tmpfs", folder, "tmpfs", 0, "mode=0755")
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("make a private %s: %w", folder, err)
		}
	}
	for _, folder := range []string{"/dev/pts", "/dev/shm", "/var/lib", "/var/log", "/var/tmp"} {
		if err := os.Mkdir(folder, 0o755); err != nil {
			return err
		}
	}
	if err := unix.Mount("devpts", "/dev/pts", "devpts", 0, "newinstance,ptmxmode=0666"); err != nil {
		return fmt.Errorf("make a private /dev/pts: %w", err)
	}
	for path, data := range files {
		if err := os.WriteFile(path, data, 0o644); err != nil {
			return err
		}
	}
	return errors.Join(
		os.Chmod("/tmp", fs.ModeSticky|0o777),
		os.Symlink("/run", "/var/run"),
		os.Symlink("pts/ptmx", "/dev/ptmx"),
		os.Symlink("/proc/self/fd", "/dev/fd"),
		os.Symlink("/proc/self/fd/0", "/dev/stdin"),
		os.Symlink("/proc/self/fd/1", "/dev/stdout"),
		os.Symlink("/proc/self/fd/2", "/dev/stderr"),
	)
}

// Inside reports whether this process is confined.
func Inside() bool {
	_, err := os.Stat(markFile)
	return err == nil
}
