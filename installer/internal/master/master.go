// Package master has the files of Contrail 3's kube-network-manager, which runs on the masters.
package master

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strings"
	"text/template"

	"github.com/opencontrail/cni/installer/internal/config"
	"github.com/opencontrail/cni/internal/netconf"
)

//go:embed templates
var templates embed.FS

var (
	// INI has no quoting that all parsers agree on, so a value must need none.
	iniValue    = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.:/@-]*$`)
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

// NetworkConfFlags are for the manager's settings.
type NetworkConfFlags struct {
	ServiceClusterIPRange string `name:"service-cluster-ip-range" placeholder:"CIDR" help:"The cluster's service range. Required."`
	PublicNetwork         string `placeholder:"NAME" help:"The public network, as domain:project:network. Required."`
	PublicIPRange         string `name:"public-ip-range" placeholder:"CIDR" help:"The public network's range. Required."`
	PrivateIPRange        string `name:"private-ip-range" placeholder:"CIDR" help:"The pods' range. Required."`
	DefaultProject        string `placeholder:"NAME" help:"The default project (default: the manager's own)."`
	DefaultProjectKey     string `default:"default-project" enum:"default-project,default" placeholder:"KEY" help:"The key for --default-project: default-project for a release of the manager, default for its master branch (default: ${default})."`
	ClusterService        string `default:"kube-system/default" placeholder:"NAME" help:"The service that every pod may reach (default: ${default})."`
	NetworkLabel          string `default:"name" placeholder:"LABEL" help:"The pod label that names its network (default: ${default})."`
	ServiceLabel          string `default:"uses" placeholder:"LABEL" help:"The pod label that names the services it uses (default: ${default})."`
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

// NetworkConf takes the config API from the plugin's config, so that the two
// files agree. The manager knows only one address. One key that it does not
// know, or one value that it refuses, voids the whole section, so the keys that
// some of its versions lack are written only on request.
func (f NetworkConfFlags) NetworkConf(rendered *config.Rendered) ([]byte, error) {
	parsed, err := netconf.ParseFile(rendered.Data)
	if err != nil {
		return nil, err
	}
	api := parsed.APIServer
	if len(api.Addresses) == 0 {
		return nil, errors.New("--apiserver is required for network.conf")
	}
	host, port, err := net.SplitHostPort(api.Addresses[0])
	if err != nil {
		return nil, err
	}
	err = errors.Join(
		checkRange("service-cluster-ip-range", f.ServiceClusterIPRange),
		checkRange("public-ip-range", f.PublicIPRange),
		checkRange("private-ip-range", f.PrivateIPRange),
		checkINIValue("public-network", f.PublicNetwork),
		checkINIValue("apiserver-default-domain", api.DefaultDomain),
		checkINIValue("cluster-service", f.ClusterService),
		checkINIValue("network-label", f.NetworkLabel),
		checkINIValue("service-label", f.ServiceLabel),
	)
	if f.DefaultProject != "" {
		err = errors.Join(err, checkINIValue("default-project", f.DefaultProject))
	}
	if f.ClusterService != "" && strings.Count(f.ClusterService, "/") != 1 {
		err = errors.Join(err, fmt.Errorf("--cluster-service: %q is not of the form namespace/service", f.ClusterService))
	}
	if err != nil {
		return nil, err
	}
	return fill("network.conf", struct {
		NetworkConfFlags
		Host, Port, Domain string
	}{f, host, port, api.DefaultDomain})
}

func checkRange(flag, value string) error {
	if value == "" {
		return fmt.Errorf("--%s is required", flag)
	}
	if _, err := netip.ParsePrefix(value); err != nil {
		return fmt.Errorf("--%s: %q is not a range such as 10.254.0.0/16", flag, value)
	}
	return nil
}

func checkINIValue(flag, value string) error {
	if value == "" {
		return fmt.Errorf("--%s is required", flag)
	}
	if !iniValue.MatchString(value) {
		return fmt.Errorf("--%s: %q may hold only letters, digits and _ . : / @ -", flag, value)
	}
	return nil
}

func fill[T any](name string, values T) ([]byte, error) {
	var out bytes.Buffer
	err := template.Must(template.ParseFS(templates, "templates/"+name)).Execute(&out, values)
	return out.Bytes(), err
}
