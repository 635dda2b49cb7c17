// Package logfile opens a log that many processes share.
package logfile

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"syscall"
)

// A log is rotated when it is opened at MaxSize bytes or more. Backups old files are kept.
const (
	MaxSize = 10 << 20
	Backups = 3
)

// Open never fails: if the file cannot be used, the log goes to stderr. Each
// record is one append, so lines from different processes do not mix. The caller
// runs flush before it exits, which waits for the lines that are still queued.
func Open(path string, level slog.Level) (log *slog.Logger, flush func()) {
	options := &slog.HandlerOptions{Level: level}
	w := newWriter(func() io.Writer {
		file, err := open(path)
		if err == nil && rotate(file, path) {
			file, err = open(path)
		}
		if err == nil {
			return file
		} else if isStdout("/dev/stderr") {
			return io.Discard
		}
		slog.New(slog.NewTextHandler(os.Stderr, options)).Warn("cannot open the log", "error", err)
		return os.Stderr
	})
	return slog.New(slog.NewTextHandler(w, options)), w.flush
}

func isStdout(path string) bool {
	file, fileErr := os.Stat(path)
	stdout, err := os.Stdout.Stat()
	return fileErr == nil && err == nil && os.SameFile(file, stdout) && stdout.Mode()&os.ModeCharDevice == 0
}

func open(path string) (*os.File, error) {
	if isStdout(path) {
		return nil, fmt.Errorf("%s is stdout, which carries the result", path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	// With O_NONBLOCK, opening a pipe that has no reader fails at once.
	return os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0o640)
}

// rotate moves a full log aside, closes it and returns true. Of several
// processes, the one that gets the lock does it; the others append to the old
// file under its new name, so no line is lost.
func rotate(file *os.File, path string) bool {
	opened, err := file.Stat()
	if err != nil || opened.Size() < MaxSize || syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		return false
	}
	defer file.Close()
	if current, err := os.Stat(path); err == nil && os.SameFile(opened, current) {
		for i := Backups; i > 1; i-- {
			_ = os.Rename(fmt.Sprint(path, ".", i-1), fmt.Sprint(path, ".", i))
		}
		_ = os.Rename(path, path+".1")
	}
	return true
}
