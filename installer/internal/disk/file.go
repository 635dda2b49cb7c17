// Package disk reads, compares and writes single files.
package disk

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/internal/wholefile"
)

// The modes of what the installer writes.
const (
	ProgramMode = 0o755
	TextMode    = 0o644
	SecretMode  = 0o600
)

// ErrChanged means that a file is no longer as it was read.
var ErrChanged = errors.New("another program has changed it meanwhile")

// ByteOrderMark is what some editors put at the start of a file.
var ByteOrderMark = []byte("\ufeff")

// File is what a name holds: content with a mode, or a symlink. A nil *File is a name that holds nothing.
type File struct {
	Mode fs.FileMode
	Link string
	// Data is nil for a large file that Look has returned.
	Data []byte

	path           string // where such a file's content is
	size           int
	sum            [sha256.Size]byte
	whole, isBuild bool
}

// New returns a file with that content.
func New(data []byte, mode fs.FileMode) *File {
	f := &File{Mode: mode, Data: data, size: len(data), sum: sha256.Sum256(data)}
	f.whole, f.isBuild = examine(data)
	return f
}

// Differs says how the file that is there differs from f, the wanted one. It returns "" if they are the same.
func (f *File) Differs(have *File) string {
	switch {
	case have == nil:
		return "not there yet"
	case have.Link != "" && have.Link != f.Link:
		return "a symlink to " + have.Link
	case !f.SameContent(have):
		return "content differs"
	case have.Mode != f.Mode:
		return fmt.Sprintf("mode is %v", have.Mode)
	}
	return ""
}

// SameContent ignores the mode.
func (f *File) SameContent(other *File) bool {
	return f != nil && other != nil && f.Link == other.Link && f.sum == other.sum
}

// IsStartOf reports whether f is a copy of whole that was cut short, or is empty.
func (f *File) IsStartOf(whole *File) bool {
	return f.Link == "" && f.size < whole.size && f.sum == sha256.Sum256(whole.Data[:f.size])
}

// IsEmpty reports whether f is a plain file with no content.
func (f *File) IsEmpty() bool { return f.Link == "" && f.size == 0 }

// Checksum is the content's SHA-256, as the manifest has it. A text keeps its checksum when an editor saves it
// with a byte order mark or CRLF.
func (f *File) Checksum() string {
	if f.size > largeSize {
		return fmt.Sprintf("%x", f.sum)
	}
	return fmt.Sprintf("%x", sha256.Sum256(PlainText(f.Data)))
}

// Content returns the data. A large file is read again, and must not have changed since Look.
func (f *File) Content() ([]byte, error) {
	if f.path == "" {
		return f.Data, nil
	}
	data, err := os.ReadFile(f.path)
	if err == nil && sha256.Sum256(data) != f.sum {
		err = ErrChanged
	}
	return data, err
}

// WriteTo replaces path in one step, unless check fails just before that step.
func (f *File) WriteTo(path string, check func() error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if f.Link != "" {
		return f.linkAt(path, check)
	}
	data, err := f.Content()
	if err != nil {
		return err
	}
	return wholefile.WriteChecked(path, data, f.Mode, check)
}

func (f *File) linkAt(path string, check func() error) error {
	temp := wholefile.TempPath(path)
	if err := errors.Join(wholefile.Remove(temp), check()); err != nil {
		return err
	}
	if err := os.Symlink(f.Link, temp); err != nil {
		return err
	}
	return os.Rename(temp, path)
}

// PlainText undoes what an editor may have added when it saved a file.
func PlainText(data []byte) []byte {
	return bytes.ReplaceAll(bytes.TrimPrefix(data, ByteOrderMark), []byte("\r\n"), []byte("\n"))
}

// Exists reports whether the name is taken, if only by a dangling symlink.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// ReadDir treats a missing folder as an empty one.
func ReadDir(dir string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return entries, err
}

// IsReadOnly reports whether dir is on a read-only mount.
func IsReadOnly(dir string) bool { return errors.Is(unix.Access(dir, unix.W_OK), unix.EROFS) }
