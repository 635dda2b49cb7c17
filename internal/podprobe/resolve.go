package podprobe

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync/atomic"

	"github.com/opencontrail/cni/internal/podprobe/protocol"
)

// resolve looks a host up as an application would, with the servers and the search list of resolv.conf.
func resolve(ctx context.Context, host string, want netip.Addr) protocol.Result {
	ctx, cancel := context.WithTimeout(ctx, lookupWait)
	defer cancel()
	var asked atomic.Pointer[string]
	resolver := net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, server string) (net.Conn, error) {
		asked.CompareAndSwap(nil, &server)
		return new(net.Dialer).DialContext(ctx, network, server)
	}}
	family := "ip4"
	if want.Is6() {
		family = "ip6"
	}
	found, err := resolver.LookupNetIP(ctx, family, host)
	if asked.Load() == nil {
		return failed("no name server was asked for %s, which is in /etc/hosts or is no host's name", host)
	}
	server, _ := netip.ParseAddrPort(*asked.Load()) // the resolver takes only addresses from resolv.conf
	result := judgeLookup(server.Addr(), host, want, found, err)
	result.NameServer = server
	return result
}

func judgeLookup(server netip.Addr, host string, want netip.Addr, found []netip.Addr, err error) protocol.Result {
	dnsErr, isDNS := errors.AsType[*net.DNSError](err)
	switch {
	case isDNS && dnsErr.IsNotFound:
		return failed("the name server %s does not know %s", server, host)
	case isDNS:
		return failed("the name server %s gave no answer for %s: %s", server, host, dnsErr.Err)
	case err != nil:
		return failed("look up %s: %v", host, err)
	case !slices.ContainsFunc(found, func(addr netip.Addr) bool { return addr.Unmap() == want }):
		return failed("the name server %s gives %v for %s, and not %s", server, found, host, want)
	}
	return passed("the name server %s gives %s for %s", server, want, host)
}
