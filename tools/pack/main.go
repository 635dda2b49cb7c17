// Pack turns folders of built binaries, one for each architecture, into the files that we ship.
// "make image", "make dist" and "make release" run it from the top of the repository.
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

const (
	project  = "opencontrail-cni"
	chartDir = "installer/deploy/helm/" + project
)

var errUsage = errors.New("usage: pack -version VERSION [-out DIR] image|packages|release|kubectl BINARIES [BINARIES]")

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
	out := flag.String("out", "dist", "the folder to write to")
	flag.Parse()
	if flag.NArg() < 2 || *version == "" {
		return errUsage
	}
	if flag.Arg(0) == "kubectl" && flag.NArg() == 2 {
		return saveKubectl(flag.Arg(1), *version, *out)
	}
	var releases []*release
	for _, dir := range flag.Args()[1:] {
		r, err := readRelease(dir, *version)
		if err != nil {
			return err
		}
		releases = append(releases, r)
	}
	switch kind := flag.Arg(0); {
	case kind == "image" && len(releases) == 1:
		return saveImage(releases[0], *out)
	case kind == "packages":
		return saveAll(*out, packages(releases)...)
	case kind == "release":
		return saveAll(*out, append(packages(releases), imageIndex(releases), chart(chartDir, *version, releases[0].built))...)
	default:
		return errUsage
	}
}

func saveAll(dir string, artifacts ...artifact) error {
	for _, a := range artifacts {
		path := filepath.Join(dir, a.name)
		if err := save(path, a.write); err != nil {
			return fmt.Errorf("write %s: %w", path, err)
		}
		fmt.Println(path)
	}
	return nil
}

func packages(releases []*release) (all []artifact) {
	for _, r := range releases {
		all = append(all, nativePackage(r, "deb"), nativePackage(r, "rpm"), tarGz(r))
	}
	return all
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
