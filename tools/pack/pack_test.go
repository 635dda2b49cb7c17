package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestPackageVersion(t *testing.T) {
	for version, want := range map[string]string{
		"v1.2.3":                  "1.2.3",
		"1.2.3":                   "1.2.3",
		"v1.2.3-rc.1":             "1.2.3~rc.1",
		"v1.2.3-dirty":            "1.2.3+dirty",
		"v1.2.3-4-g0abc123":       "1.2.3+4.g0abc123",
		"v1.2.3-rc.1-4-g0a-dirty": "1.2.3~rc.1+4.g0a.dirty",
		"v0.0.0-g0abc123":         "0.0.0~g0abc123",
		"latest":                  "",
		"v1.2":                    "",
	} {
		got, err := packageVersion(version)
		if got != want || (err != nil) != (want == "") {
			t.Errorf("packageVersion(%q) = %q, %v; want %q", version, got, err, want)
		}
	}
}

func TestModuleWithoutLicenseIsRefused(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "README.md"), nil, 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := licensesIn(dir); err == nil || !strings.Contains(err.Error(), dir) {
		t.Errorf("got %v, want an error that names %s", err, dir)
	}
}
