package main

import (
	"archive/tar"
	"compress/gzip"
	"io"
	"os"
	"slices"
	"time"
)

// tarGz holds one folder, from which the installer runs as it is.
func tarGz(r *release) artifact {
	return artifact{r.baseName() + ".tar.gz", func(w io.Writer) error {
		zipped := gzip.NewWriter(w)
		if err := writeTar(zipped, under(r.baseName(), slices.Concat(r.binaries, r.licenses)), r.built); err != nil {
			return err
		}
		return zipped.Close()
	}}
}

func writeTar(w io.Writer, files []file, modified time.Time) error {
	archive := tar.NewWriter(w)
	for _, f := range files {
		data, err := os.ReadFile(f.source)
		if err != nil {
			return err
		}
		header := &tar.Header{Name: f.name, Mode: int64(f.mode), Size: int64(len(data)), ModTime: modified}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(data); err != nil {
			return err
		}
	}
	return archive.Close()
}
