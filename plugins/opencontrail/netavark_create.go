package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/opencontrail/cni/internal/confdir"
	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/terminal"
)

const (
	// maxNetwork is what a pipe holds. podman reads our answer only after we have
	// exited, so with a larger one both would wait for ever.
	maxNetwork = 64 << 10
	// lookTime bounds create's questions to Contrail.
	lookTime = 3 * time.Second
)

// networkFlags are what the flags of podman network create make of a network.
type networkFlags struct {
	Subnets   []podmanSubnet `json:"subnets"`
	Routes    []struct{}     `json:"routes"`
	IPv6      bool           `json:"ipv6_enabled"`
	Internal  bool           `json:"internal"`
	Interface string         `json:"network_interface"`
	IPAM      struct {
		Driver string `json:"driver"`
	} `json:"ipam_options"`
	DNS        bool     `json:"dns_enabled"`
	DNSServers []string `json:"network_dns_servers"`
}

// check refuses what podman would show as set, and Contrail would not honour.
func (f networkFlags) check() error {
	for _, flag := range []struct {
		given     bool
		name, why string
	}{
		{f.IPv6, "--ipv6", "a container gets IPv6 if the virtual network has such a subnet in Contrail"},
		{len(f.Routes) > 0, "--route", "give the subnet a host route in Contrail"},
		{f.Internal, "--internal", "Contrail's policies and -o security-groups decide what a container reaches"},
		{f.Interface != "", "--interface-name", "the network has no bridge, and each container's host link is named after its port"},
		{f.IPAM.Driver != "", "--ipam-driver", "Contrail gives out the addresses"},
	} {
		if flag.given {
			return fault.New(fault.BadConfig, "a Contrail network takes no %s: %s", flag.name, flag.why)
		}
	}
	return nil
}

// createNetwork checks a new network, and hands it back unchanged for podman to store.
func createNetwork([]string) error {
	data, err := readNetavarkInput()
	if err != nil {
		return err
	}
	if len(data) > maxNetwork {
		return fmt.Errorf("the network, with its labels and options, is larger than the limit of %d bytes", maxNetwork)
	}
	var network confdir.PodmanNetwork
	var flags networkFlags
	if err := cmp.Or(decodeNetavark(data, &network), decodeNetavark(data, &flags), checkNotRootless()); err != nil {
		return err
	}
	if len(flags.Subnets) > 0 {
		return refuseSubnets(network, flags.Subnets)
	}
	if err := flags.check(); err != nil {
		return err
	}
	err = checkOptions(network)
	if bad, ok := errors.AsType[*netconf.KeyError](err); ok && bad.Key != "name" {
		return fmt.Errorf("option %.80q: %s", bad.Key, bad.Problem)
	} else if err != nil {
		return err
	}
	_, err = os.Stdout.Write(data)
	return err
}

func checkOptions(network confdir.PodmanNetwork) error {
	config, err := network.Config()
	if config != nil && len(config.Unknown) > 0 { // first, since a misspelt option is also a missing one
		var known []string
		for _, key := range netconf.Keys() {
			known = append(known, key.Name)
		}
		return &netconf.KeyError{
			Key: strings.TrimPrefix(config.Unknown[0], "contrail."), Problem: "there is no such option, only " + strings.Join(known, ", "),
		}
	}
	if err != nil {
		return err
	}
	return lookInContrail(config)
}

// lookInContrail fails only on Contrail's word that an option is wrong, because a
// network may be created at boot, before the agent is up.
func lookInContrail(config *netconf.Config) error {
	ctx, cancel := context.WithTimeout(context.Background(), min(lookTime, config.Timeout))
	defer cancel()
	cluster := contrail.New(config, slog.New(slog.DiscardHandler))
	cluster.TokenDir = "" // a cached token would hide a wrong password
	if _, err := cluster.API(); err != nil {
		return err
	}
	source, _, err := cluster.Source(ctx, contrail.Request{})
	if err == nil {
		_, err = source.Look(ctx)
		err = cmp.Or(err, cluster.CheckPlatform(ctx))
	}
	if err == nil || fault.CodeOf(err) == fault.BadConfig {
		return err
	}
	fmt.Fprintln(os.Stderr, "opencontrail: warning: no container could start on this network now:", terminal.Escape(fault.Message(err)))
	return nil
}
