package main

import (
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/goreleaser/nfpm/v2"
	_ "github.com/goreleaser/nfpm/v2/deb" // Registers the format.
	"github.com/goreleaser/nfpm/v2/files"
	_ "github.com/goreleaser/nfpm/v2/rpm" // Registers the format.
)

// nativePackage is a deb or an rpm. It places files and looks after the monitor's service.
// Configuring the node is the installer's job.
func nativePackage(r *release, format string) artifact {
	return artifact{r.baseName() + "." + format, func(w io.Writer) error {
		packager, err := nfpm.Get(format)
		if err != nil {
			return err
		}
		version, err := packageVersion(r.version)
		if err != nil {
			return err
		}
		return packager.Package(nfpm.WithDefaults(&nfpm.Info{
			Name:          project,
			Arch:          r.arch,
			Version:       version,
			VersionSchema: "none",
			Section:       "net",
			Description:   "CNI plugin for OpenContrail, with its installer and its monitor",
			Maintainer:    "The " + project + " authors",
			License:       "Apache-2.0",
			MTime:         r.built,
			Overridables:  nfpm.Overridables{Contents: contents(r), Scripts: scripts[format], RPM: nfpm.RPM{BuildHost: "localhost"}},
		}), w)
	}}
}

var scripts = map[string]nfpm.Scripts{
	"deb": {PostInstall: "tools/pack/deb/postinst.sh", PreRemove: "tools/pack/deb/prerm.sh", PostRemove: "tools/pack/deb/postrm.sh"},
	"rpm": {PostInstall: "tools/pack/rpm/post.sh", PreRemove: "tools/pack/rpm/preun.sh", PostRemove: "tools/pack/rpm/postun.sh"},
}

func contents(r *release) files.Contents {
	const prefix = "/usr" // the unit names it
	lib, doc := path.Join(prefix, "lib", project), path.Join(prefix, "share/doc", project)
	var all files.Contents
	for _, f := range slices.Concat(under(lib, r.binaries), under(doc, r.licenses), under(prefix+"/lib/systemd/system", []file{unit})) {
		all = append(all, &files.Content{Source: f.source, Destination: f.name, FileInfo: &files.ContentFileInfo{Mode: f.mode}})
	}
	for _, command := range commands {
		all = append(all, &files.Content{
			Type:        files.TypeSymlink,
			Source:      path.Join("../lib", project, command),
			Destination: path.Join(prefix, "bin", command),
		})
	}
	all = append(all, &files.Content{ // podman 5's driver
		Type:        files.TypeSymlink,
		Source:      path.Join("../../lib", project, "opencontrail"),
		Destination: path.Join(prefix, "libexec/netavark/opencontrail"),
	})
	// rpm removes only the folders that a package lists.
	owned := []string{lib}
	for _, f := range r.licenses {
		for dir := f.name; dir != "."; {
			dir = path.Dir(dir)
			owned = append(owned, path.Join(doc, dir))
		}
	}
	slices.Sort(owned)
	for _, dir := range slices.Compact(owned) {
		all = append(all, &files.Content{Type: files.TypeDir, Destination: dir})
	}
	return all
}

// described splits what "git describe" prints: the release, a pre-release, and what followed the tag.
var described = regexp.MustCompile(`^v?(\d+\.\d+\.\d+)(-[0-9A-Za-z.-]+?)??((?:-\d+-g[0-9a-f]+)?(?:-dirty)?)$`)

// packageVersion spells a version so that dpkg and rpm both sort it rightly: a pre-release before
// its release, and the commits that follow a tag after it.
func packageVersion(version string) (string, error) {
	parts := described.FindStringSubmatch(version)
	if parts == nil {
		return "", fmt.Errorf("version %q is not of the form v1.2.3 or v1.2.3-rc.1", version)
	}
	spelled := parts[1] + strings.Replace(parts[2], "-", "~", 1) + strings.Replace(parts[3], "-", "+", 1)
	return strings.ReplaceAll(spelled, "-", "."), nil
}
