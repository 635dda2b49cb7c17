package main

import (
	"archive/tar"
	"compress/gzip"
	"io"
	"slices"
	"time"
)

// tarGz holds one folder, from which the installer runs as it is.
func tarGz(r *release) artifact {
	return artifact{r.baseName() + ".tar.gz", func(w io.Writer) error {
		return writeTarGz(w, under(r.baseName(), slices.Concat(r.binaries, []file{unit}, r.licenses)), r.built)
	}}
}

func writeTarGz(w io.Writer, files []file, modified time.Time) error {
	zipped := gzip.NewWriter(w)
	if err := writeTar(zipped, files, modified); err != nil {
		return err
	}
	return zipped.Close()
}

func writeTar(w io.Writer, files []file, modified time.Time) error {
	archive := tar.NewWriter(w)
	for _, f := range files {
		data, err := f.read()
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
