package main

import (
	"debug/buildinfo"
	"io"
	"path/filepath"
	"strings"
)

const kubectlPlugin = "kubectl-opencontrail"

// saveKubectl packs the plugin for an operator's own machine. It is in none of a node's artifacts.
func saveKubectl(dir, version, out string) error {
	binary := file{name: kubectlPlugin, source: filepath.Join(dir, kubectlPlugin), mode: 0o755}
	build, err := buildinfo.ReadFile(binary.source)
	if err != nil {
		return err
	}
	built, err := builtAt(build)
	if err != nil {
		return err
	}
	texts, err := licenses("kubectl", []*buildinfo.BuildInfo{build})
	if err != nil {
		return err
	}
	name := strings.Join([]string{kubectlPlugin, version, setting(build, "GOOS"), setting(build, "GOARCH")}, "_")
	return saveAll(out, artifact{name + ".tar.gz", func(w io.Writer) error {
		return writeTarGz(w, under(name, append([]file{binary}, texts...)), built)
	}})
}
