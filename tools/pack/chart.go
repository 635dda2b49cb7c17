package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// chart is what "helm package --version --app-version" makes, except that it has
// the same bytes each time and needs no Helm.
func chart(dir, version string, built time.Time) artifact {
	semver := strings.TrimPrefix(version, "v")
	return artifact{project + "-" + semver + ".tgz", func(w io.Writer) error {
		metadata, err := os.ReadFile(filepath.Join(dir, "Chart.yaml"))
		if err != nil {
			return err
		}
		for key, value := range map[string]string{"version": semver, "appVersion": version} {
			line := regexp.MustCompile(`(?m)^` + key + `:.*$`)
			if !line.Match(metadata) {
				return fmt.Errorf("%s/Chart.yaml has no %s", dir, key)
			}
			metadata = line.ReplaceAllLiteral(metadata, fmt.Appendf(nil, "%s: %q", key, value))
		}
		found, err := filesIn(dir)
		if err != nil {
			return err
		}
		files := []file{{name: "Chart.yaml", data: metadata, mode: 0o644}, {name: "LICENSE", source: "LICENSE", mode: 0o644}}
		for _, f := range found {
			if f.name == ".helmignore" {
				return fmt.Errorf("pack does not read .helmignore; keep only the chart's own files in %s", dir)
			} else if f.name != "Chart.yaml" {
				files = append(files, f)
			}
		}
		return writeTarGz(w, under(project, files), built)
	}}
}
