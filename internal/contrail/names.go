package contrail

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// This file is how a container outside Kubernetes gets a name in Contrail's virtual DNS.
// A Kubernetes pod has the cluster's DNS instead.

const (
	maxLabel  = 63
	maxDomain = 253
)

// InKubernetes is false for podman's and Nomad's containers, which have a name at most.
func (p Pod) InKubernetes() bool { return p.Namespace != "" }

// displayName is the name under which the agent is to register the container in DNS. It may be empty.
func (s *standaloneSource) displayName() string {
	pod := s.request.Pod
	if pod.InKubernetes() || pod.Name == "" {
		return ""
	}
	name := hostName(pod.Name)
	if name == "" || len(name) > maxLabel { // cut short, it could be another container's
		s.log.Warn("the container gets no name in DNS, which takes 1 to 63 letters, digits, hyphens and dots", "name", fmt.Sprintf("%.80s", pod.Name))
		return ""
	}
	return name
}

// hostName spells a name as DNS has to, so that brave_turing becomes brave-turing. The agent passes
// on whatever it is given. Contrail's DNS server then drops a name that has any character but letters,
// digits, hyphens and dots, and copies the others into its packets without checking their labels.
func hostName(name string) string {
	name = strings.Map(func(r rune) rune {
		if r == '.' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' {
			return r
		}
		return '-'
	}, name)
	var labels []string
	for label := range strings.SplitSeq(name, ".") {
		if label = strings.Trim(label, "-"); label != "" {
			labels = append(labels, label)
		}
	}
	return strings.Join(labels, ".")
}

// Domain returns the domain of the virtual DNS that has this full name. It asks introspect,
// which needs no rights but knows it only once a port uses it, and then the config API.
func (c *Contrail) Domain(ctx context.Context, virtualDNS string) (string, error) {
	domain, err := introspect(ctx, c, func(ctx context.Context, pages *vrouter.Introspect) (string, error) {
		return pages.Domain(ctx, virtualDNS)
	})
	if err != nil {
		unread := err
		if domain, err = c.domainInAPI(ctx, virtualDNS); err != nil {
			return "", fault.Join(unread, err)
		}
	}
	domain = strings.TrimSuffix(domain, ".")
	if !netconf.IsIdentifier(domain) || len(domain) > maxDomain { // the runtime writes it to resolv.conf as it is
		return "", errors.New("its domain_name is no domain")
	}
	return domain, nil
}

func (c *Contrail) domainInAPI(ctx context.Context, virtualDNS string) (string, error) {
	api, err := c.API()
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, fallbackTimeout)
	defer cancel()
	return api.Domain(ctx, virtualDNS)
}
