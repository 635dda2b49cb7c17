package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/containernetworking/cni/pkg/types"
	current "github.com/containernetworking/cni/pkg/types/100"
	cniversion "github.com/containernetworking/cni/pkg/version"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/port"
)

// maxPrevResult bounds memory: the library takes over 300 times the size of a list of empty routes.
const maxPrevResult = 128 << 10

// prevResult returns the config's prevResult, or an empty result if it has none.
func (c *call) prevResult() (result *current.Result, err error) {
	defer func() {
		// The library's conversions dereference a null in a list.
		if recover() != nil || err == nil && hasNull(result) {
			err = errors.New("it has a null entry")
		}
		if err != nil {
			err = fault.New(fault.Undecodable, "prevResult: %w", err)
		}
	}()
	if len(c.input["prevResult"]) > maxPrevResult {
		return nil, fmt.Errorf("it is larger than the limit of %d bytes", maxPrevResult)
	}
	conf := types.PluginConf{CNIVersion: c.cniVersion}
	if err := c.decode("prevResult", &conf.RawPrevResult); err != nil {
		return nil, err
	}
	if err := cniversion.ParsePrevResult(&conf); err != nil || conf.PrevResult == nil {
		return &current.Result{CNIVersion: current.ImplementedSpecVersion}, err
	}
	return current.NewResultFromResult(conf.PrevResult)
}

func hasNull(r *current.Result) bool {
	return slices.Contains(r.Interfaces, nil) || slices.Contains(r.IPs, nil) || slices.Contains(r.Routes, nil)
}

// printResult adds the ports to result, primary first, since 0.2.0 keeps only
// the first address of each family.
func printResult(result *current.Result, ports []*port.Port, netns string, config *netconf.Config) error {
	hasMTU, _ := cniversion.GreaterThanOrEqualTo(config.CNIVersion, "1.1.0")
	for _, p := range ports {
		var mtu, sendLimit int
		if hasMTU {
			mtu, sendLimit = p.MTU, p.Stored.SendLimit
		}
		podEnd := current.Int(len(result.Interfaces))
		result.Interfaces = append(result.Interfaces,
			&current.Interface{Name: p.Stored.IfName, Mac: p.Stored.MAC, Mtu: mtu, Sandbox: netns},
			&current.Interface{Name: p.Stored.HostLink, Mac: p.HostMAC.String(), Mtu: mtu})
		for _, address := range p.Stored.Addresses {
			result.IPs = append(result.IPs,
				&current.IPConfig{Interface: podEnd, Address: *link.IPNet(address.Prefix), Gateway: address.Gateway.AsSlice()})
			for _, server := range address.DNS {
				result.DNS.Nameservers = appendNew(result.DNS.Nameservers, server.String())
			}
		}
		result.DNS.Search = appendNew(result.DNS.Search, p.Domains...)
		for _, route := range p.Stored.Routes {
			if route.Via.IsValid() { // in a result, a route without a gateway does not mean on-link
				result.Routes = append(result.Routes, &types.Route{
					Dst: *link.IPNet(route.To), GW: route.Via.AsSlice(), MTU: link.RouteMTU(sendLimit, route.To),
				})
			}
		}
	}
	if err := types.PrintResult(result, config.CNIVersion); err != nil {
		return fmt.Errorf("print the result in version %s: %w", config.CNIVersion, err)
	}
	return nil
}

// appendNew appends the items that the list does not have yet.
func appendNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
