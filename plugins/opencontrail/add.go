package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"unicode/utf8"

	"github.com/opencontrail/cni/internal/attach"
	"github.com/opencontrail/cni/internal/confdir"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/official"
	"github.com/opencontrail/cni/internal/store"
)

func add(ctx context.Context, c *call) error {
	result, err := c.prevResult()
	if err != nil {
		return err
	}
	pod, err := c.validateAdd()
	if err != nil {
		return err
	}
	defer pod.Close()
	hostPorts, err := c.hostPorts(ctx, pod)
	if err != nil {
		return err
	}
	c.request.NodesNetwork = c.request.One && confdir.IsNodesNetwork(c.request.Key.Network)

	ports, err := attach.Add(ctx, c.node, c.request, hostPorts, pod, official.HandOverPort)
	if err != nil {
		return err
	}
	if err := printResult(result, ports, pod.Path, c.node.Config); err != nil {
		return fault.Join(err, attach.Del(ctx, c.node, c.request.Key, pod.Path))
	}
	return nil
}

// validateAdd refuses bad input before anything waits or changes, and opens the pod's namespace.
func (c *call) validateAdd() (*link.Namespace, error) {
	if err := cmp.Or(c.argsErr, c.readFixedAddress()); err != nil {
		return nil, err
	}
	return c.openPod(os.Getenv("CNI_NETNS"), inputNames{"CNI_CONTAINERID", "CNI_IFNAME", `the config's "name"`, "CNI_NETNS"})
}

// inputNames are what a caller's protocol calls the parts of a call.
type inputNames struct{ containerID, ifName, network, netns string }

// openPod refuses names that cannot be recorded or given to a link.
func (c *call) openPod(netns string, names inputNames) (*link.Namespace, error) {
	key := c.request.Key
	if len(key.String()) > store.MaxKey {
		return nil, fault.New(fault.BadEnvironment, "%s, %s and %s together exceed %d bytes", names.containerID, names.ifName, names.network, store.MaxKey-2)
	}
	if err := link.CheckName(key.IfName); err != nil {
		return nil, fault.New(fault.BadEnvironment, "%s %q: %w", names.ifName, key.IfName, err)
	}
	if !utf8.ValidString(netns) {
		return nil, fault.New(fault.BadEnvironment, "%s %.80q is not UTF-8, so it cannot be recorded", names.netns, netns)
	}
	pod, err := link.OpenNamespace(netns)
	if err != nil {
		return nil, fault.New(fault.BadEnvironment, "%s: %w", names.netns, err)
	}
	if err := attach.CheckFree(pod, key.IfName); err != nil {
		pod.Close()
		return nil, fmt.Errorf("%s: %w", names.ifName, err)
	}
	return pod, nil
}
