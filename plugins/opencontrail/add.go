package main

import (
	"context"
	"os"

	"github.com/opencontrail/cni/plugins/opencontrail/internal/fault"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/find"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/link"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/node"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/state"
)

// add finds a container's interfaces in Contrail, links them to the host, and
// plugs them into the agent.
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

	if err := c.node.MakeRoom(ctx, c.request.Key); err != nil {
		return err
	}
	// Only afterwards: this pod's last sandbox is better taken over than deleted.
	defer c.node.Tidy(context.WithoutCancel(ctx))

	source, choice, err := c.find(ctx)
	if err != nil {
		return err
	}
	claim, err := c.node.Claim(ctx, c.request, pod, choice)
	if err != nil {
		return err
	}
	defer claim.Unlock()

	err = attach(ctx, source, claim)
	if err == nil {
		err = printResult(result, claim.Ports, pod.Path, c.node.Config)
	}
	if err != nil {
		claim.Undo(ctx)
	}
	return err
}

// attach makes every change that ADD makes. The record comes first, so the one
// undo for all of them is to release it, just as DEL does.
func attach(ctx context.Context, source find.Source, claim *node.Claim) error {
	if err := claim.Record(); err != nil {
		return err
	}
	for _, port := range claim.Ports {
		if err := port.Create(ctx, source); err != nil {
			return err
		}
		if err := node.Together(port.Link, port.WriteFile); err != nil {
			return err
		}
		if err := port.Plug(ctx); err != nil {
			return err
		}
		if err := port.Configure(ctx); err != nil {
			return err
		}
	}
	return claim.Commit(ctx)
}

// validateAdd refuses bad input before anything waits or changes, and opens the pod's namespace.
func (c *call) validateAdd() (*link.Namespace, error) {
	key := c.request.Key
	if c.argsErr != nil {
		return nil, c.argsErr
	}
	if len(key.String()) > state.MaxKey {
		return nil, fault.New(fault.BadEnvironment, `CNI_CONTAINERID, CNI_IFNAME and the config's "name" together exceed %d bytes`, state.MaxKey-2)
	}
	if err := link.CheckName(key.IfName); err != nil {
		return nil, fault.New(fault.BadEnvironment, "CNI_IFNAME %q: %w", key.IfName, err)
	}
	if c.node.Config.Network != nil {
		if err := c.readFixedAddress(); err != nil {
			return nil, err
		}
	}
	pod, err := link.OpenNamespace(os.Getenv("CNI_NETNS"))
	if err != nil {
		return nil, fault.New(fault.BadEnvironment, "CNI_NETNS: %w", err)
	}
	taken, err := pod.Has(key.IfName)
	if taken {
		err = fault.New(fault.BadEnvironment, "CNI_IFNAME: %s already has an interface named %s", pod.Path, key.IfName)
	}
	if err != nil {
		pod.Close()
		return nil, err
	}
	return pod, nil
}

// find waits until Contrail has the container's interfaces, and picks this call's.
func (c *call) find(ctx context.Context) (find.Source, find.Choice, error) {
	source, err := c.node.Source(ctx, c.request)
	if err != nil {
		return nil, find.Choice{}, err
	}
	found, err := find.Wait(ctx, source)
	if err != nil {
		return nil, find.Choice{}, err
	}
	c.node.Log.Info("found", "source", source.String(), "interfaces", len(found))
	choice, err := find.Choose(found, c.request.Key, c.oneInterface())
	return source, choice, err
}
