package source

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/opencontrail/cni/installer/internal/disk"
	"github.com/opencontrail/cni/internal/netconf"
)

const maxEntries = 1000

// Member is a file from a CNI release.
type Member struct {
	Name string
	File *disk.File
}

// unpack reads a CNI release into memory. A release is a flat list of plain
// files, and anything else is refused: no name or link can lead elsewhere.
func unpack(tgz []byte) (loopback []byte, others []Member, err error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(tgz))
	if err != nil {
		return nil, nil, err
	}
	archive := tar.NewReader(unzipped)
	room := int64(disk.MaxSize)
	for range maxEntries + 1 {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// gzip's own checksum comes after the end of the tar.
			_, err := io.Copy(io.Discard, io.LimitReader(unzipped, room))
			return loopback, others, err
		}
		if err != nil {
			return nil, nil, err
		}
		name := path.Clean(header.Name)
		switch {
		case name == "." && header.Typeflag == tar.TypeDir:
			continue
		case strings.Contains(name, "/") || name == "." || name == "..":
			return nil, nil, fmt.Errorf("entry %q is not directly inside the folder", header.Name)
		case header.Typeflag != tar.TypeReg:
			return nil, nil, fmt.Errorf("entry %q is not a plain file", header.Name)
		case header.Size > room:
			return nil, nil, fmt.Errorf("its content is %w", disk.ErrTooLarge)
		}
		room -= header.Size
		data := make([]byte, header.Size)
		if _, err := io.ReadFull(archive, data); err != nil {
			return nil, nil, fmt.Errorf("entry %q: %w", header.Name, err)
		}
		mode := fs.FileMode(disk.TextMode)
		if header.Mode&0o111 != 0 {
			mode = disk.ProgramMode
		}
		switch name {
		case Loopback:
			loopback = data
		case netconf.Type: // --plugin alone decides what has this name
		default:
			others = append(others, Member{name, disk.New(data, mode)})
		}
	}
	return nil, nil, fmt.Errorf("more than the limit of %d entries", maxEntries)
}
