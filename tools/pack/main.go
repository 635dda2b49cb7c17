// Pack turns a folder of built binaries into the installer's image, or into a tarball, a deb and
// an rpm. "make image" and "make dist" run it from the top of the repository.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

const project = "opencontrail-cni"

// An artifact is one file for the output folder.
type artifact struct {
	name  string
	write func(io.Writer) error
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "pack:", err)
		os.Exit(1)
	}
}

func run() error {
	version := flag.String("version", "", "the version that the binaries print")
	prefix := flag.String("prefix", "/usr", "where the deb and the rpm install")
	out := flag.String("out", "dist", "the folder to write to")
	flag.Parse()
	kind, dir := flag.Arg(0), flag.Arg(1)
	if flag.NArg() != 2 || *version == "" || (kind != "image" && kind != "packages") {
		return errors.New("usage: pack -version VERSION [-prefix DIR] [-out DIR] image|packages BINARIES")
	}

	r, err := readRelease(dir, *version)
	if err != nil {
		return err
	}
	artifacts := []artifact{image(r)}
	if kind == "packages" {
		artifacts = []artifact{nativePackage(r, "deb", *prefix), nativePackage(r, "rpm", *prefix), tarGz(r)}
	}
	for _, a := range artifacts {
		path := filepath.Join(*out, a.name)
		if err := save(path, a.write); err != nil {
			return fmt.Errorf("write %s: %w", path, err)
		}
		fmt.Println(path)
	}
	return nil
}

func save(path string, write func(io.Writer) error) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	f, err := renameio.NewPendingFile(path, renameio.WithTempDir(dir), renameio.WithPermissions(0o644))
	if err != nil {
		return err
	}
	defer f.Cleanup() //nolint:errcheck // The error that led here matters more.
	if err := write(f); err != nil {
		return err
	}
	return f.CloseAtomicallyReplace()
}
