package trace

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/opencontrail/cni/internal/flows"
)

// Request says which packet to follow. Each end has a name or an address, and may have a port.
type Request struct {
	Source, Destination flows.End
	UDP                 bool
	// Service means that the destination is known to be a Service's address. The
	// agent knows the Services' subnet only on a node that has a backend of one.
	Service bool
	// Backend names the pod of this node at which a Service's packet from another node arrives. It is optional.
	Backend string
}

// ParseEnd reads a name or an address, with or without a port: demo/web, demo/web:80, 10.0.0.1:80, fd00::1 or [fd00::1]:80.
func ParseEnd(text string) (flows.End, error) {
	host, port, hasPort := text, "", false
	switch {
	case strings.HasPrefix(text, "["):
		host, port, hasPort = strings.Cut(text[1:], "]:")
		if !hasPort {
			host = strings.TrimSuffix(host, "]")
		}
	case strings.Count(text, ":") == 1:
		host, port, hasPort = strings.Cut(text, ":")
	}
	var end flows.End
	if hasPort {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return end, fmt.Errorf("the port in %.80q is not a number from 1 to 65535", text)
		}
		end.Port = uint16(number)
	}
	address, err := netip.ParseAddr(host)
	switch {
	case err == nil && (address.Zone() != "" || address.IsUnspecified() || address.IsMulticast() || address.IsLoopback()):
		return end, fmt.Errorf("%s is no address that vRouter routes to one receiver", host)
	case err == nil:
		end.Address = address.Unmap()
	case host == "" || strings.Contains(host, ":"):
		return end, fmt.Errorf("%.80q is neither a pod nor an address; write one as namespace/name:80, 10.0.0.1:80 or [fd00::1]:80", text)
	default:
		end.Name = host
	}
	return end, nil
}

func (r Request) protocol() uint8 {
	if r.UDP {
		return flows.UDP
	}
	return flows.TCP
}

func addrPort(end flows.End) netip.AddrPort { return netip.AddrPortFrom(end.Address, end.Port) }

// unnamed is an end as another node takes it.
func unnamed(end flows.End) string {
	end.Name = ""
	return end.String()
}

// who is an end without its port.
func who(end flows.End) string {
	end.Port = 0
	return end.String()
}
