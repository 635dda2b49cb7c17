// Package logfile opens a log that many processes share.
package logfile

import (
	"fmt"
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

// Open never fails: if the file cannot be opened, the log goes to stderr. Each
// record is one append, so lines from different processes do not mix.
func Open(path string, level slog.Level) *slog.Logger {
	file, err := open(path)
	if err == nil && rotate(file, path) {
		file, err = open(path)
	}
	if err != nil {
		file = os.Stderr
	}
	log := slog.New(slog.NewTextHandler(file, &slog.HandlerOptions{Level: level}))
	if err != nil {
		log.Warn("cannot open the log", "error", err)
	}
	return log
}

func open(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	// O_NONBLOCK, so that a pipe that nobody reads cannot hang the call.
	return os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE|syscall.O_NONBLOCK, 0o640)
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
