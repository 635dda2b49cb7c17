package main

import (
	"cmp"
	"context"
	"os/signal"
	"syscall"

	"github.com/containernetworking/cni/pkg/utils"

	"github.com/opencontrail/cni/internal/attach"
	"github.com/opencontrail/cni/internal/confdir"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/official"
	"github.com/opencontrail/cni/internal/store"
)

// netavarkCall is a setup or a teardown.
type netavarkCall struct {
	*call
	stdin []byte
	netns string
	names containerNames
}

func serveNetavark(verb string, args []string, work func(context.Context, netavarkCall) error) error {
	if verb == "DEL" {
		// So does netavark, for a shutdown that signals every process of a container's unit.
		signal.Ignore(syscall.SIGTERM)
	}
	return (&call{command: verb}).reported(func(c *call) error {
		if len(args) != 1 {
			return fault.New(fault.BadEnvironment, "the one argument has to be the path of the container's network namespace")
		}
		n := netavarkCall{call: c, netns: args[0]}
		if err := n.read(); err != nil {
			return err
		}
		return c.run(func(ctx context.Context, _ *call) error { return work(ctx, n) })
	})
}

// read takes only what names the attachment, so that teardown cannot fail on input that it has no use for.
func (c *netavarkCall) read() (err error) {
	var input struct {
		ContainerID string                `json:"container_id"`
		Network     confdir.PodmanNetwork `json:"network"`
		Options     struct {
			IfName string `json:"interface_name"`
		} `json:"network_options"`
	}
	if c.stdin, err = readNetavarkInput(); err != nil {
		return err
	}
	if err := decodeNetavark(c.stdin, &input); err != nil {
		return err
	}
	if !netconf.IsIdentifier(input.ContainerID) {
		return fault.New(fault.BadEnvironment, "container_id %.80q is not a letter or digit followed by letters, digits and _.-", input.ContainerID)
	}
	if err := utils.ValidateInterfaceName(input.Options.IfName); err != nil {
		return fault.New(fault.BadEnvironment, "interface_name %.80q: %s", input.Options.IfName, err.Msg)
	}
	config, badKey := input.Network.Config()
	if config == nil || badKey != nil && c.command != "DEL" {
		return badKey
	}
	c.request.Key = store.Key{Network: config.Name, ContainerID: input.ContainerID, IfName: input.Options.IfName}
	c.readNames()
	return c.open(config, badKey)
}

func teardown(ctx context.Context, c netavarkCall) error {
	mappings, _ := c.readPublished() // setup has refused bad ones
	c.unmapUnrecorded(ctx, mappings)
	return attach.Del(ctx, c.node, c.request.Key, c.netns)
}

// setupInput is the rest of the input, which only setup reads.
type setupInput struct {
	Network networkFlags     `json:"network"`
	Options containerOptions `json:"network_options"`
}

func setup(ctx context.Context, c netavarkCall) error {
	var input setupInput
	if err := cmp.Or(decodeNetavark(c.stdin, &input), checkNotRootless(), input.Network.check()); err != nil {
		return err
	}
	if err := input.Options.addTo(&c.request); err != nil {
		return err
	}
	servers, err := input.Network.nameServers()
	if err != nil {
		return err
	}
	pod, err := c.openPod(c.netns, inputNames{"container_id", "interface_name", "the network's name", "the namespace's path"})
	if err != nil {
		return err
	}
	defer pod.Close()
	mappings, err := c.readPublished()
	hostPorts, err := c.publishedPorts(ctx, pod, mappings, err)
	if err != nil {
		return err
	}

	ports, err := attach.Add(ctx, c.node, c.request, hostPorts, pod, official.HandOverPort)
	if err != nil {
		return adviseOtherNetwork(err)
	}
	status := newStatusBlock(ports)
	if !input.Network.DNS || len(servers) > 0 { // podman network create --disable-dns, or --dns
		status.DNSServers, status.Domains = servers, nil
	}
	if len(status.Domains) > 0 { // elsewhere no name resolves
		c.warnOfAliases()
	}
	if err := printJSON(status); err != nil {
		return fault.Join(err, attach.Del(ctx, c.node, c.request.Key, pod.Path))
	}
	return nil
}
