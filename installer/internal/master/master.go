// Package master has the files of Contrail 3's kube-network-manager, which runs on the masters.
package master

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"regexp"
	"text/template"

	"github.com/opencontrail/cni/installer/internal/config"
)

//go:embed templates
var templates embed.FS

var (
	imageName   = regexp.MustCompile(`^([\w.-]+:\d+/)?\w[\w.-]*(/\w[\w.-]*)*$`)
	programPath = regexp.MustCompile(`^/[\w./+-]+$`)
	imageTag    = regexp.MustCompile(`^\w[\w.-]{0,127}(@sha256:[0-9a-f]{64})?$`)
)

// Flags configure Contrail 3's kube-network-manager.
type Flags struct {
	StaticPodFlags
	NetworkConfFlags
}

// StaticPodFlags are for the manager's static pod.
type StaticPodFlags struct {
	ImageFlags
	ManagerCommand string `default:"/usr/sbin/kube-network-manager" placeholder:"PATH" help:"The manager's program in the image. The project's own Dockerfile puts it at /go/kube-network-manager (default: ${default})."`
}

// ImageFlags name a manager's image.
type ImageFlags struct {
	ManagerImage string `placeholder:"IMAGE" help:"The manager's image, without a tag. Required."`
	ManagerTag   string `default:"latest" placeholder:"TAG" help:"The image's tag (default: ${default})."`
}

// Render checks the flags, and returns both files.
func (f *Flags) Render(rendered *config.Rendered) (*Files, error) {
	networkConf, err := f.NetworkConf(rendered)
	if err != nil {
		return nil, err
	}
	pod, err := f.StaticPod()
	return &Files{networkConf, pod}, err
}

// Image has the tag too.
func (f ImageFlags) Image() (string, error) {
	switch {
	case f.ManagerImage == "":
		return "", errors.New("--manager-image is required")
	case !imageName.MatchString(f.ManagerImage):
		return "", fmt.Errorf("--manager-image: %q is not an image's name; its tag goes in --manager-tag", f.ManagerImage)
	case !imageTag.MatchString(f.ManagerTag):
		return "", fmt.Errorf("--manager-tag: %q is not a tag", f.ManagerTag)
	}
	return f.ManagerImage + ":" + f.ManagerTag, nil
}

// StaticPod returns the pod's manifest.
func (f StaticPodFlags) StaticPod() ([]byte, error) {
	image, err := f.Image()
	if err != nil {
		return nil, err
	}
	if !programPath.MatchString(f.ManagerCommand) {
		return nil, fmt.Errorf("--manager-command: %q is not an absolute path without arguments", f.ManagerCommand)
	}
	return fill("kube-network-manager.manifest", struct{ Image, Command string }{image, f.ManagerCommand})
}

func fill[T any](name string, values T) ([]byte, error) {
	var out bytes.Buffer
	err := template.Must(template.ParseFS(templates, "templates/"+name)).Execute(&out, values)
	return out.Bytes(), err
}
