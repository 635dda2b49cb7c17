package tracer

import (
	"net"
	"net/netip"
	"regexp"
	"strconv"

	"github.com/opencontrail/cni/internal/trace"
	"github.com/opencontrail/cni/kubectl/internal/cluster"
)

// Destination is where a packet is sent: to an address, or else to a pod or Service.
type Destination struct {
	Address netip.Addr
	Name    cluster.Name
	Port    uint16 // with none, no packet is sent
	UDP     bool
}

// serviceInDNS is NAME.NAMESPACE.svc, which the cluster's domain may follow.
var serviceInDNS = regexp.MustCompile(`^([^./]+)\.([^./]+)\.svc(?:\.[^/]*)?$`)

// ParseDestination reads an address or a name, which :PORT may follow.
func ParseDestination(text string) (Destination, error) {
	end, err := trace.ParseEnd(text)
	to := Destination{Address: end.Address, Port: end.Port}
	if err == nil && end.Name != "" {
		to.Name, err = cluster.ParseName(serviceInDNS.ReplaceAllString(end.Name, "svc/$2/$1"))
	}
	return to, err
}

// withPort is the destination as a node's command takes it.
func (d Destination) withPort(host string) string {
	if d.Port == 0 {
		return host
	}
	return net.JoinHostPort(host, strconv.Itoa(int(d.Port)))
}
