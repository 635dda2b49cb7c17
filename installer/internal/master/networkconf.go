package master

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strings"

	"github.com/opencontrail/cni/installer/internal/config"
	"github.com/opencontrail/cni/internal/netconf"
)

// INI has no quoting that all parsers agree on, so a value must need none.
var iniValue = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.:/@-]*$`)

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
