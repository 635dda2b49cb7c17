package archive

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/opencontrail/cni/internal/terminal"
)

// The most that one node's bundle may have, in bytes. Its log is cut to 1 MiB, and each port adds a few KiB.
const (
	MaxPacked   = 8 << 20
	maxUnpacked = 64 << 20
)

// Bundle is a node's tar.gz that is known to be whole, and to have only plain files inside its folder.
type Bundle struct {
	node string
	data []byte
}

// Check reads all that a node's doctor --bundle has sent, and refuses a bundle that is damaged or unsafe.
func Check(node string, data []byte) (Bundle, error) {
	if !isInside(node) || strings.Contains(node, "/") {
		return Bundle{}, errors.New("its name cannot be a folder's")
	}
	bundle := Bundle{node, data}
	files := 0
	err := bundle.each(func(*tar.Header, string, io.Reader) error {
		files++
		return nil
	})
	if err == nil && files == 0 {
		err = errors.New("it is empty")
	}
	if err != nil {
		return Bundle{}, fmt.Errorf("its bundle is of no use: %w", err)
	}
	return bundle, nil
}

// each visits the files, with their names inside the bundle's folder.
func (b Bundle) each(visit func(header *tar.Header, name string, content io.Reader) error) error {
	unzipped, err := gzip.NewReader(bytes.NewReader(b.data))
	if err != nil {
		return err
	}
	tooLarge := fmt.Errorf("it unpacks to more than the limit of %d MiB", maxUnpacked>>20)
	bounded := &io.LimitedReader{R: unzipped, N: maxUnpacked}
	files := tar.NewReader(bounded)
	var size int64 // a sparse file is larger than its part of the stream
	for {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if header.Size > maxUnpacked-size {
			return tooLarge
		}
		size += header.Size
		name, inFolder := strings.CutPrefix(header.Name, top+"/")
		if !inFolder || !isInside(name) || header.Typeflag != tar.TypeReg {
			return fmt.Errorf("%.100q is not a plain file inside its folder", header.Name)
		}
		if err := visit(header, name, files); err != nil {
			return err
		}
	}
	_, err = io.Copy(io.Discard, bounded) // gzip's checksum comes last
	if bounded.N == 0 {
		return tooLarge
	}
	return err
}

// isInside reports whether a name stays inside its folder on any system that may unpack the archive, and is
// safe for a terminal that lists it.
func isInside(name string) bool {
	return fs.ValidPath(name) && name != "." && !strings.Contains(name, `\`) && terminal.Escape(name) == name
}
