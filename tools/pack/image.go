package main

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/google/renameio/v2"
)

// tagFile is where the chart finds its default tag.
const tagFile = chartDir + "/image-tag"

// saveImage writes the format of "docker save", the one that both docker and ctr load.
// It then points the chart at a tag that is unique to the content, which the version of a
// changed checkout is not. So each of Helm's revisions names its own image.
func saveImage(r *release, out string) error {
	img, err := buildImage(r, dockerTypes)
	if err != nil {
		return err
	}
	id, err := img.ConfigName()
	if err != nil {
		return err
	}
	uniqueTag := r.version + "-" + id.Hex[:12]
	names := map[name.Reference]v1.Image{}
	for _, text := range []string{"latest", r.version, uniqueTag} {
		tag, err := name.NewTag(project + ":" + text)
		if err != nil {
			return err
		}
		names[tag] = img
	}
	archive := artifact{project + "-image.tar", func(w io.Writer) error { return tarball.MultiRefWrite(names, w) }}
	if err := saveAll(out, archive); err != nil {
		return err
	}
	if err := renameio.WriteFile(tagFile, []byte(uniqueTag+"\n"), 0o644); err != nil {
		return err
	}
	fmt.Printf("the chart now installs %s:%s\n", project, uniqueTag)
	return nil
}

// mediaTypes are all that differs between Docker's image format and the OCI's.
type mediaTypes struct{ manifest, config, layer types.MediaType }

var (
	dockerTypes = mediaTypes{types.DockerManifestSchema2, types.DockerConfigJSON, types.DockerLayer}
	ociTypes    = mediaTypes{types.OCIManifestSchema1, types.OCIConfigJSON, types.OCILayer}
)

func buildImage(r *release, format mediaTypes) (v1.Image, error) {
	var files bytes.Buffer
	if err := writeTar(&files, slices.Concat(r.binaries, under("licenses", r.licenses)), r.built); err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(files.Bytes())), nil
	}, tarball.WithCompressedCaching, tarball.WithMediaType(format.layer))
	if err != nil {
		return nil, err
	}
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS:           "linux",
		Architecture: r.arch,
		Created:      v1.Time{Time: r.built},
		RootFS:       v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{"/opencontrail-installer"},
			Env:        []string{"PATH=/"}, // for "kubectl exec POD -- opencontrail doctor"
			Labels: map[string]string{
				"org.opencontainers.image.title":    project,
				"org.opencontainers.image.version":  r.version,
				"org.opencontainers.image.licenses": "Apache-2.0",
			},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(mutate.ConfigMediaType(mutate.MediaType(base, format.manifest), format.config), layer)
}
