package main

import (
	"encoding/json"
	"errors"
	"io"
	"path"
	"slices"

	"github.com/distribution/reference"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

// imageIndex is an OCI archive with one name, which stands for an image of each architecture.
func imageIndex(releases []*release) artifact {
	version := releases[0].version
	return artifact{project + "_" + version + "_image.oci.tar", func(w io.Writer) error {
		// containerd takes the name as it is, so it has to be the full one that a kubelet asks for.
		name, err := reference.ParseNormalizedNamed(project + ":" + version)
		if err != nil {
			return err
		}
		var store blobs
		var images []oci.Descriptor
		for _, r := range releases {
			img, err := buildImage(r, ociTypes)
			if err != nil {
				return err
			}
			manifest, err := store.addImage(img)
			if err != nil {
				return err
			}
			manifest.Platform = &oci.Platform{OS: "linux", Architecture: r.arch}
			images = append(images, manifest)
		}
		index := store.add(oci.MediaTypeImageIndex, indexOf(images...))
		index.Annotations = map[string]string{oci.AnnotationRefName: version, "io.containerd.image.name": name.String()}
		return writeTar(w, slices.Concat([]file{
			{name: oci.ImageLayoutFile, data: []byte(`{"imageLayoutVersion":"1.0.0"}`), mode: 0o644},
			{name: oci.ImageIndexFile, data: indexOf(index), mode: 0o644},
		}, store), releases[0].built)
	}}
}

// indexOf uses the specification's own types, and not go-containerregistry's, which order the keys
// differently. skopeo writes an index anew with the former, and would so change its digest.
func indexOf(manifests ...oci.Descriptor) []byte {
	index := oci.Index{Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: oci.MediaTypeImageIndex, Manifests: manifests}
	data, _ := json.Marshal(index) // none of its types can fail
	return data
}

// blobs are the files that an OCI archive names by their digests.
type blobs []file

func (b *blobs) add(mediaType string, data []byte) oci.Descriptor {
	sum := digest.FromBytes(data)
	*b = append(*b, file{name: path.Join(oci.ImageBlobsDir, sum.Algorithm().String(), sum.Encoded()), data: data, mode: 0o644})
	return oci.Descriptor{MediaType: mediaType, Digest: sum, Size: int64(len(data))}
}

// addImage returns the descriptor of its manifest.
func (b *blobs) addImage(img v1.Image) (oci.Descriptor, error) {
	manifest, manifestErr := img.RawManifest()
	config, configErr := img.RawConfigFile()
	layers, err := img.Layers()
	if err := errors.Join(manifestErr, configErr, err); err != nil {
		return oci.Descriptor{}, err
	}
	for _, layer := range layers {
		compressed, err := layer.Compressed()
		if err != nil {
			return oci.Descriptor{}, err
		}
		data, err := io.ReadAll(compressed)
		if err := errors.Join(err, compressed.Close()); err != nil {
			return oci.Descriptor{}, err
		}
		b.add(oci.MediaTypeImageLayerGzip, data)
	}
	b.add(oci.MediaTypeImageConfig, config)
	return b.add(oci.MediaTypeImageManifest, manifest), nil
}
