package diagnose

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/opencontrail/cni/pkg/vrouter"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/find"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/node"
)

// followPod takes the steps of an ADD for one pod, without their effects, and
// stops at the first that fails.
func (c *checkup) followPod(ctx context.Context, n *node.Node, generation vrouter.Generation, o options, all []row, leaks []leak) {
	rows := slices.DeleteFunc(slices.Clone(all), func(r row) bool { return r.owner() != o.pod && r.ContainerID != o.pod })
	if n.Config.Network == nil {
		found := c.lookUp(ctx, n, generation, o, rows)
		if found == nil {
			return
		}
		for _, r := range all { // a corrupt record names no pod
			if r.Pod == "" && r.Problems.Record != "" && slices.ContainsFunc(found, func(vmi find.Interface) bool { return vmi.Port.ID == r.VMI }) {
				rows = append(rows, r)
			}
		}
	}
	if live := withoutDead(rows, leaks); len(live) > 0 {
		rows = live // an earlier sandbox may still await its DEL
	}
	if len(rows) == 0 {
		c.fail("pod", fmt.Errorf("%s is not attached on this node", o.pod),
			"check that it is scheduled here; if so, its last ADD is in "+n.Config.LogFile)
	}
	for _, r := range rows {
		switch problems := r.Problems.list(); {
		case r.Busy:
			c.warn("pod", r.IfName+": an ADD or DEL is in progress", "follow it in "+n.Config.LogFile)
		case len(problems) > 0:
			c.fail("pod", fmt.Errorf("%s: %s", r.IfName, strings.Join(problems, "; ")), "recreate the pod")
		default:
			c.pass("pod", "%s has %s through %s; kernel, port file and agent agree", r.IfName, r.addresses(), r.HostLink)
		}
	}
}

func (c *checkup) lookUp(ctx context.Context, n *node.Node, generation vrouter.Generation, o options, rows []row) []find.Interface {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	namespace, name, ok := strings.Cut(o.pod, "/")
	if !ok {
		c.fail("lookup", fmt.Errorf("%q has no namespace", o.pod), "name the pod as namespace/name")
		return nil
	}
	pod := find.Pod{Namespace: namespace, Name: name, UID: strings.ToLower(o.uid)}
	if pod.UID == "" && generation == vrouter.LookupByUUID && !n.UsesAPI(generation) {
		if len(rows) == 0 {
			c.fail("lookup", errors.New("this agent finds pods only by their UID"),
				fmt.Sprintf("add --uid $(kubectl get pod -n %s %s -o 'jsonpath={.metadata.uid}')", namespace, name))
			return nil
		}
		pod.UID = rows[len(rows)-1].VM
	}
	source, err := n.Source(ctx, find.Request{Pod: pod})
	if err != nil {
		c.fail("lookup", err, "name the pod as namespace/name")
		return nil
	}
	c.pass("lookup", "source: %s", source)
	found, err := source.Look(ctx)
	if err != nil {
		c.fail("lookup", err, "read the Kubernetes manager's log")
		return nil
	}
	for _, vmi := range found {
		c.pass("lookup", "interface %d is VMI %s on %s", vmi.Index, vmi.Port.ID, vmi.Network)
	}
	return found
}
