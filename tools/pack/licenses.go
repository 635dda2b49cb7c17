package main

import (
	"debug/buildinfo"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const ourModule = "github.com/opencontrail/cni"

var licenseName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)([-.].*)?$`)

// licenses returns our LICENSE, and under third-party/ those of Go and of each module linked in.
// The builds are of the module in moduleDir.
func licenses(moduleDir string, builds []*buildinfo.BuildInfo) ([]file, error) {
	sources, err := sourceDirs(moduleDir, builds)
	if err != nil {
		return nil, err
	}
	files := []file{{name: "LICENSE", source: "LICENSE", mode: 0o644}}
	for _, module := range slices.Sorted(maps.Keys(sources)) {
		found, err := licensesIn(sources[module])
		if err != nil {
			return nil, fmt.Errorf("licence of %s: %w", module, err)
		}
		files = append(files, under(path.Join("third-party", module), found)...)
	}
	return files, nil
}

// sourceDirs maps "go" and each linked module but ours to the folder that has its source.
func sourceDirs(moduleDir string, builds []*buildinfo.BuildInfo) (map[string]string, error) {
	goroot, err := goOutput("env", "GOROOT")
	if err != nil {
		return nil, err
	}
	list := []string{"list", "-C", moduleDir, "-m", "-f", "{{.Path}} {{.Dir}}"}
	for _, build := range builds {
		list = append(list, build.Main.Path) // that of loopback and portmap is upstream's
		for _, dep := range build.Deps {
			list = append(list, dep.Path)
		}
	}
	modules, err := goOutput(list...)
	if err != nil {
		return nil, err
	}
	dirs := map[string]string{"go": goroot}
	for line := range strings.SplitSeq(modules, "\n") {
		if module, dir, ok := strings.Cut(line, " "); ok && !strings.HasPrefix(module+"/", ourModule+"/") {
			dirs[module] = dir
		}
	}
	return dirs, nil
}

func licensesIn(dir string) ([]file, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var files []file
	for _, entry := range entries {
		if name := entry.Name(); licenseName.MatchString(name) && !entry.IsDir() {
			files = append(files, file{name: name, source: filepath.Join(dir, name), mode: 0o644})
		}
	}
	if files == nil {
		return nil, fmt.Errorf("no licence file in %s", dir)
	}
	return files, nil
}

func goOutput(args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w", args[0], err)
	}
	return strings.TrimSpace(string(out)), nil
}
