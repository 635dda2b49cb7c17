package logfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// The config names the log, and the plugin writes it as root, in lines that quote
// the config. So this file refuses whatever is plainly not a log. SECURITY.md has the rules.

// O_NONBLOCK, so that opening a pipe that nobody reads fails.
const appendFlags = unix.O_APPEND | unix.O_NONBLOCK | unix.O_NOCTTY | unix.O_CLOEXEC

func openTarget(path string) (*os.File, error) {
	resolved, err := resolve(path)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return openStream(path, info)
	}
	if err := checkName(resolved); err != nil {
		return nil, err
	}
	file, err := create(resolved)
	if err != nil {
		return nil, err
	}
	if err := checkContent(file); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// resolve is filepath.EvalSymlinks for a path whose end need not exist. It
// refuses a symlink that another user may have planted.
func resolve(path string) (string, error) {
	const maxLinks = 40 // as in the kernel
	resolved, rest := "/", strings.Split(path, "/")
	for links := 0; len(rest) > 0; {
		dir := resolved
		resolved, rest = filepath.Join(dir, rest[0]), rest[1:]
		link, err := os.Lstat(resolved)
		if err != nil || link.Mode()&fs.ModeSymlink == 0 {
			continue // opening the file reports any error that matters
		}
		if links++; links > maxLinks {
			return "", &fs.PathError{Op: "open", Path: path, Err: unix.ELOOP}
		}
		// A link in a folder of ours may just have been caught by a chown -R.
		if folder, err := os.Stat(dir); !isOurs(link) && (err != nil || !isOurs(folder) || folder.Mode()&0o022 != 0) {
			return "", fmt.Errorf("%s is another user's symlink; name its target instead", resolved)
		}
		target, err := os.Readlink(resolved)
		if err != nil {
			return "", err
		}
		if resolved, rest = dir, append(strings.Split(target, "/"), rest...); filepath.IsAbs(target) {
			resolved = "/"
		}
	}
	return resolved, nil
}

var isOurs = func(info fs.FileInfo) bool {
	owner := int(info.Sys().(*syscall.Stat_t).Uid)
	return owner == 0 || owner == os.Geteuid()
}

// openStream looks before it opens, since opening is enough to set some devices off.
func openStream(path string, info fs.FileInfo) (*os.File, error) {
	device := uint64(info.Sys().(*syscall.Stat_t).Rdev) //nolint:unconvert // Its type differs by architecture.
	if !isStreamType(info.Mode(), unix.Major(device), unix.Minor(device)) {
		return nil, fmt.Errorf("%s is not a file, a pipe or a terminal", path)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|appendFlags, 0)
	if err != nil {
		return nil, err
	}
	if opened, err := file.Stat(); err != nil || !os.SameFile(info, opened) {
		file.Close()
		return nil, fmt.Errorf("%s changed while it was opened", path)
	}
	return file, nil
}

const charDevice = fs.ModeDevice | fs.ModeCharDevice

func isStreamType(mode fs.FileMode, major, minor uint32) bool {
	terminal := major == 4 || major == 5 || major >= 136 && major <= 143
	sink := major == 1 && slices.Contains([]uint32{3, 5, 7, 11}, minor) // null, zero, full and kmsg
	return mode.Type() == fs.ModeNamedPipe || mode.Type() == charDevice && (terminal || sink)
}

// Programs run or obey what they find in these folders, and in files with these endings.
var (
	kernelFolders = []string{"/proc", "/sys"}
	systemFolders = []string{"/bin", "/boot", "/etc", "/lib", "/lib32", "/lib64", "/run/systemd", "/run/udev", "/sbin", "/usr", "/var/spool"}
	otherEndings  = []string{".sh", ".bash", ".py", ".conf", ".conflist", ".json", ".toml", ".yaml", ".yml", ".service", ".rules"}
)

// checkName takes a path with no symlink in it.
func checkName(path string) error {
	holds := func(folder string) bool { return strings.HasPrefix(path, folder+"/") }
	inLogFolder := strings.Contains(path, "/log/") || strings.Contains(path, "/logs/")
	switch {
	case slices.Contains(otherEndings, filepath.Ext(path)):
		return fmt.Errorf("%s is named like a script or a config; end its name in .log", path)
	case slices.ContainsFunc(kernelFolders, holds),
		!inLogFolder && (slices.ContainsFunc(systemFolders, holds) || strings.Contains(path, "/.")):
		return fmt.Errorf("%s is hidden, or among the system's files; put the log under /var/log", path)
	}
	return nil
}

// create opens a file, and makes it and its folders if need be. It follows no symlink,
// not even one that has appeared since resolve. openat2 could do that, from Linux 5.6.
func create(path string) (*os.File, error) {
	const folderFlags = unix.O_PATH | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	names := strings.Split(path, "/")
	fd, err := unix.Open("/", folderFlags, 0)
	for i := 1; i < len(names) && err == nil; i++ {
		parent := fd
		if i == len(names)-1 {
			fd, err = unix.Openat(parent, names[i], unix.O_RDWR|unix.O_CREAT|unix.O_NOFOLLOW|appendFlags, 0o640)
		} else if fd, err = unix.Openat(parent, names[i], folderFlags, 0); errors.Is(err, unix.ENOENT) {
			if err = unix.Mkdirat(parent, names[i], 0o755); err == nil || errors.Is(err, unix.EEXIST) {
				fd, err = unix.Openat(parent, names[i], folderFlags, 0)
			}
		}
		unix.Close(parent)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

// checkContent accepts other programs' logs too: the official plugin has the same file.
func checkContent(file *os.File) error {
	head := make([]byte, 256)
	n, err := file.ReadAt(head, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	head = bytes.Trim(head[:n], "\x00") // a power cut can leave zeros
	line, _, _ := bytes.Cut(head, []byte("\n"))
	binary := bytes.ContainsFunc(line, func(r rune) bool { return r < ' ' && !strings.ContainsRune("\t\r\x1b", r) })
	if len(head) == 0 || !binary && (filepath.Ext(file.Name()) == ".log" || head[0] != '#' && hasTimeOfDay(line)) {
		return nil
	}
	return fmt.Errorf("%s does not begin like a log; move it aside, or name another file", file.Name())
}

func hasTimeOfDay(line []byte) bool {
	for ; len(line) >= len(time.TimeOnly); line = line[1:] {
		if _, err := time.Parse(time.TimeOnly, string(line[:len(time.TimeOnly)])); err == nil {
			return true
		}
	}
	return false
}
