package diagnose

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/flows"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/store"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// followPod takes the steps of an ADD for one pod, without their effects, and
// stops at the first that fails.
func (c *checkup) followPod(ctx context.Context, n *port.Node, generation vrouter.Generation, o Options, all []row, stale []removal) {
	rows := slices.DeleteFunc(slices.Clone(all), func(r row) bool { return r.owner() != o.Pod && !flows.IsID(o.Pod, r.ContainerID) })
	isContainer := len(rows) > 0 && !store.InKubernetes(rows[0].Pod) // podman may run beside a kubelet
	if n.Config.Network == nil && !isContainer {
		found := c.lookUp(ctx, n, generation, o, rows)
		isDamaged := slices.ContainsFunc(withoutStale(rows, stale), func(r row) bool { return len(r.Problems.list()) > 0 })
		if found == nil && !isDamaged { // a running pod whose objects are gone needs other advice than a new one
			return
		}
		for _, r := range all { // a corrupt record names no pod
			if r.Pod == "" && r.Problems.Record != "" && slices.ContainsFunc(found, func(vmi contrail.Interface) bool { return vmi.Port.ID == r.VMI }) {
				rows = append(rows, r)
			}
		}
	}
	if live := withoutStale(rows, stale); len(live) > 0 {
		rows = live // an earlier sandbox may still await its DEL
	}
	if len(rows) == 0 {
		check := "check that it is scheduled here"
		if !store.InKubernetes(o.Pod) {
			check = "check its name, and that it is running on this host"
		}
		c.fail("pod", fmt.Errorf("%s is not attached on this node", o.Pod), check+"; if so, its last ADD is in "+n.Config.LogFile)
	}
	for _, r := range rows {
		switch problems := r.Problems.list(); {
		case r.Busy:
			c.warn("pod", r.IfName+": an ADD or DEL is in progress", "follow it in "+n.Config.LogFile)
		case len(problems) > 0:
			c.fail("pod", fmt.Errorf("%s: %s", r.IfName, strings.Join(problems, "; ")), r.advice())
		case r.Unknown != "":
			c.warn("pod", r.IfName+" was not checked: "+r.Unknown, "try again")
		case r.Bridged:
			c.pass("pod", "%s was given %s through %s, and is bridged to a guest whose addresses cannot be seen; link, port file and agent agree",
				r.IfName, r.addresses(), r.HostLink)
		case r.PodUnseen != "":
			c.pass("pod", "%s was given %s through %s; host link, port file and agent agree", r.IfName, r.addresses(), r.HostLink)
			c.warnUnseen("pod")
		default:
			c.pass("pod", "%s has %s through %s; kernel, port file and agent agree", r.IfName, r.addresses(), r.HostLink)
		}
	}
}

func (c *checkup) lookUp(ctx context.Context, n *port.Node, generation vrouter.Generation, o Options, rows []row) []contrail.Interface {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	namespace, name, ok := strings.Cut(o.Pod, "/")
	if !ok {
		c.fail("lookup", fmt.Errorf("%q is not the name of an attached container", o.Pod),
			"name a Kubernetes pod as namespace/name; the last ADD of a container that did not start is in "+n.Config.LogFile)
		return nil
	}
	pod := contrail.Pod{Namespace: namespace, Name: name, UID: strings.ToLower(o.UID)}
	if pod.UID == "" && n.Contrail.NeedsUID(generation) {
		if len(rows) == 0 {
			c.fail("lookup", errors.New("this agent finds pods only by their UID"),
				fmt.Sprintf("add --uid $(kubectl get pod -n %s %s -o 'jsonpath={.metadata.uid}')", namespace, name))
			return nil
		}
		pod.UID = rows[len(rows)-1].VM
	}
	source, _, err := n.Contrail.Source(ctx, contrail.Request{Pod: pod})
	if err != nil {
		c.fail("lookup", err, "name the pod as namespace/name")
		return nil
	}
	found, err := source.Look(ctx)
	c.pass("lookup", "source: %s", source) // the look may have found another cluster's name
	if err != nil {
		c.fail("lookup", err, "read the Kubernetes manager's log")
		return nil
	}
	for _, vmi := range found {
		c.pass("lookup", "interface %d is VMI %s on %s", vmi.Index, vmi.Port.ID, vmi.Network)
	}
	return found
}
