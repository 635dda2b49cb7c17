// Command container runs a program as a privileged pod would: in a mount namespace and
// a root of its own, with some of the node's paths, whose later mounts reach it.
//
//	container EMPTY_FOLDER PROGRAM HOST_PATH:PATH...
//
// Started as the first process of a PID namespace, it mounts that namespace's /proc.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"
)

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: container EMPTY_FOLDER PROGRAM HOST_PATH:PATH...")
	}
	runtime.LockOSThread() // the namespace is this thread's until the exec
	if err := enter(os.Args[1], os.Args[3:]); err != nil {
		log.Fatal(err)
	}
	log.Fatal(unix.Exec(os.Args[2], os.Args[2:3], os.Environ()))
}

func enter(root string, volumes []string) error {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return err
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return err
	}
	if err := mount("tmpfs", root, "tmpfs", 0); err != nil {
		return err
	}
	for _, volume := range append(volumes, "/dev:/dev", "/proc:/proc") {
		source, target, _ := strings.Cut(volume, ":")
		if err := mount(source, filepath.Join(root, target), "", unix.MS_BIND|unix.MS_REC); err != nil {
			return err
		}
	}
	if os.Getpid() == 1 {
		if err := mount("proc", filepath.Join(root, "proc"), "proc", 0); err != nil {
			return err
		}
	}
	return errors.Join(unix.Chroot(root), os.Chdir("/"))
}

func mount(source, target, kind string, flags uintptr) error {
	if err := errors.Join(os.MkdirAll(target, 0o755), unix.Mount(source, target, kind, flags, "")); err != nil {
		return fmt.Errorf("mount %s on %s: %w", source, target, err)
	}
	return nil
}
