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
func (c *checkup) followPod(ctx context.Context, n *node.Node, generation vrouter.Generation, o options, rows []row) {
	rows = slices.DeleteFunc(rows, func(r row) bool { return r.owner() != o.pod && r.ContainerID != o.pod })
	if n.Config.Network == nil && !c.lookUp(ctx, n, generation, o, rows) {
		return
	}
	if len(rows) == 0 {
		c.fail("pod", fmt.Errorf("%s is not attached on this node", o.pod),
			"check that it is scheduled here; if so, its last ADD is in "+n.Config.LogFile)
	}
	for _, r := range rows {
		if problems := r.Problems.list(); len(problems) > 0 {
			c.fail("pod", fmt.Errorf("%s: %s", r.IfName, strings.Join(problems, "; ")), "recreate the pod")
		} else {
			c.pass("pod", "%s has %s through %s; kernel, port file and agent agree", r.IfName, r.addresses(), r.HostLink)
		}
	}
}

func (c *checkup) lookUp(ctx context.Context, n *node.Node, generation vrouter.Generation, o options, rows []row) bool {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	namespace, name, ok := strings.Cut(o.pod, "/")
	if !ok {
		c.fail("lookup", fmt.Errorf("%q has no namespace", o.pod), "name the pod as namespace/name")
		return false
	}
	pod := find.Pod{Namespace: namespace, Name: name, UID: strings.ToLower(o.uid)}
	if pod.UID == "" && generation == vrouter.LookupByUUID && !n.NeedsAPI(ctx) {
		if len(rows) == 0 {
			c.fail("lookup", errors.New("this agent finds pods only by their UID"),
				fmt.Sprintf("add --uid $(kubectl get pod -n %s %s -o 'jsonpath={.metadata.uid}')", namespace, name))
			return false
		}
		pod.UID = rows[len(rows)-1].VM
	}
	source, err := n.Source(ctx, find.Request{Pod: pod})
	if err != nil {
		c.fail("lookup", err, "name the pod as namespace/name")
		return false
	}
	c.pass("lookup", "source: %s", source)
	found, err := source.Look(ctx)
	if err != nil {
		c.fail("lookup", err, "read the Kubernetes manager's log")
		return false
	}
	for _, vmi := range found {
		c.pass("lookup", "interface %d is VMI %s on %s", vmi.Index, vmi.Port.ID, vmi.Network)
	}
	return true
}
