package tracer

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/opencontrail/cni/kubectl/internal/cluster"
)

// Destination is where a packet is sent: to an address, or else to a pod or Service.
type Destination struct {
	Address netip.Addr
	Name    cluster.Name
	Port    uint16 // with none, no packet is sent
	UDP     bool
}

// ParseDestination reads an address or a name, which :PORT may follow.
func ParseDestination(text string) (Destination, error) {
	var to Destination
	host := text
	if colon := strings.LastIndex(text, ":"); colon >= 0 && !isAddress(text) {
		port, err := strconv.ParseUint(text[colon+1:], 10, 16)
		if err != nil || port == 0 {
			return to, fmt.Errorf("%q has no valid port; give a number from 1 to 65535", text)
		}
		host, to.Port = text[:colon], uint16(port)
	}
	var err error
	if isAddress(host) {
		to.Address, err = netip.ParseAddr(strings.Trim(host, "[]"))
	} else {
		to.Name, err = cluster.ParseName(host)
	}
	return to, err
}

func isAddress(text string) bool {
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		text = text[1 : len(text)-1]
	}
	address, err := netip.ParseAddr(text)
	return err == nil && address.Zone() == ""
}

// withPort is the destination as a node's command takes it.
func (d Destination) withPort(host string) string {
	if d.Port == 0 {
		return host
	}
	return net.JoinHostPort(host, strconv.Itoa(int(d.Port)))
}
