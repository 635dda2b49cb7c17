package confine

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// TestOutputs creates and returns, for Access.Write, the files and folders that
// a test binary is asked to fill by these arguments, as "go test" writes them.
func TestOutputs(args []string) ([]string, error) {
	flags := map[string]string{}
	for _, arg := range args {
		name, value, _ := strings.Cut(arg, "=")
		flags[strings.TrimPrefix(name, "-test.")] = value
	}
	var paths []string
	var errs []error
	for name, path := range flags {
		if path == "" {
			continue
		}
		switch name {
		case "blockprofile", "coverprofile", "cpuprofile", "memprofile", "mutexprofile", "testlogfile", "trace":
			if !filepath.IsAbs(path) {
				path = filepath.Join(flags["outputdir"], path)
			}
			paths = append(paths, path)
			errs = append(errs, Touch(path))
		case "fuzzcachedir", "gocoverdir":
			paths = append(paths, path)
			errs = append(errs, os.MkdirAll(path, 0o755))
		case "fuzz":
			const failingInputs = "testdata/fuzz"
			paths = append(paths, failingInputs)
			errs = append(errs, os.MkdirAll(failingInputs, 0o755))
		}
	}
	return paths, errors.Join(errs...)
}

// Touch creates a file unless it exists, so that it can be in Access.Write.
func Touch(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	return file.Close()
}
