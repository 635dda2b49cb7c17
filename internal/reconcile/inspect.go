package reconcile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/official"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/store"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// Inspector compares the kernel, the port file and the agent with a record. It
// changes nothing. Use a new one for each look at the node.
type Inspector struct {
	// Amend adjusts what is expected of the pod's link, for what later plugins have changed.
	Amend func(*link.Expected)
	// ForRepair leaves out what no repair concerns: the inside of the pods, floating IPs,
	// the official plugin's ports, and those whose pod does not run.
	ForRepair bool

	silences silences
}

// Each inspects every port on the node, including those that have no readable record.
func (in *Inspector) Each(ctx context.Context, nodes []*port.Node, visit func(Inspection)) (failures error) {
	var officialDirs []string
	for _, n := range nodes {
		keys, err := n.Store.Keys()
		failures = fault.Join(failures, err)
		for _, key := range keys {
			in.attachment(ctx, n, key, visit)
		}
		if in.ForRepair || slices.Contains(officialDirs, n.Config.OfficialDir) {
			continue
		}
		officialDirs = append(officialDirs, n.Config.OfficialDir)
		for _, record := range official.All(n) {
			visit(in.Inspect(ctx, n, record, record.Ports[0]))
		}
	}
	return fault.Join(failures, eachUnrecorded(nodes, visit))
}

func (in *Inspector) attachment(ctx context.Context, n *port.Node, key store.Key, visit func(Inspection)) {
	record, err := n.Store.Read(key)
	if errors.Is(err, fs.ErrNotExist) {
		return
	} else if err != nil {
		corrupt := Inspection{Record: &store.Record{Key: key}, Stored: err}
		if recovered, _ := n.Recover(key); len(recovered.Ports) > 0 {
			corrupt.Port = recovered.Ports[0]
		}
		visit(corrupt)
		return
	}
	for _, p := range record.Ports {
		switch {
		case n.HasLinksOf(record) == port.No:
			visit(Inspection{Record: record, Port: p, Unknown: ErrElsewhere})
		case !in.ForRepair || n.IsRunning(record, p):
			visit(in.Inspect(ctx, n, record, p))
		}
	}
}

// eachUnrecorded visits the ports that have a link, and no record that any of the nodes can see.
func eachUnrecorded(nodes []*port.Node, visit func(Inspection)) error {
	owners, err := nodes[0].Owners()
	for _, owner := range owners {
		label := owner.Label
		if label.StateDir == "" || slices.ContainsFunc(nodes, func(n *port.Node) bool { return n.HasRecordOf(label) }) {
			continue
		}
		if now, _ := nodes[0].OwnerOf(label.VMI); now != owner {
			continue // its DEL has just ended
		}
		visit(Inspection{
			Record: &store.Record{Key: label.Key}, Port: store.Port{VMI: label.VMI, HostLink: owner.Link},
			Unknown: fmt.Errorf("its record in %s is lost, or that folder is not mounted here", label.StateDir),
		})
	}
	return err
}

// Inspect looks at one port of a record.
func (in *Inspector) Inspect(ctx context.Context, n *port.Node, record *store.Record, p store.Port) Inspection {
	i := Inspection{Record: record, Port: p, node: n.At(record.Site)}
	// The file comes first. Otherwise a wedge that follows the agent's 200 would
	// look like a damaged file, and its repair would destroy the evidence.
	checkFile(&i)
	in.askAgent(ctx, &i)
	if i.missing {
		checkFile(&i) // a DELETE may have come since, and only the file shows that
	}
	in.checkKernel(&i)
	if i.missing || i.Differences() == nil && i.Unknown == nil {
		in.askIntrospect(ctx, &i)
	}
	return i
}

func checkFile(i *Inspection) {
	if !i.Port.Plug.ThroughVM {
		i.fileState, i.File = i.node.CheckFile(i.Record.Key, i.Port)
	}
}

func (in *Inspector) askAgent(ctx context.Context, i *Inspection) {
	cluster := i.node.Contrail
	var held vrouter.PortState
	err := in.silences.ask(cluster.Agent.Address(), func() (err error) {
		held, err = cluster.Held(ctx, i.Port)
		return err
	}, func() error { return cluster.Agent.Ping(ctx) })

	switch {
	case errors.Is(err, vrouter.ErrNotFound):
		i.missing = true
		i.Agent = fmt.Errorf("the agent at %s does not have port %s, or has no config for it", cluster.Agent.Address(), i.Port.VMI)
	case err != nil:
		i.Unknown = err
	default:
		if i.Port.Plug.ThroughVM {
			i.Port = official.Complete(i.Port, held)
		}
		i.Agent = port.Compare(i.Port, held)
		if i.Agent == nil && i.Record.Ready {
			i.Agent = checkFamilies(i.Port, held)
		}
	}
}

// checkFamilies finds an address that Contrail has added since ADD.
func checkFamilies(p store.Port, held vrouter.PortState) error {
	v4, v6 := p.Addrs()
	if held.IPv4.IsValid() && !v4.IsValid() || held.IPv6.IsValid() && !v6.IsValid() {
		reported, _ := contrail.ReportedAddresses(held)
		return fmt.Errorf("the agent has the addresses %s for the port, and the pod was given %s",
			store.Port{Addresses: reported}.Prefixes(), p.Prefixes())
	}
	return nil
}

// askIntrospect is needed since the port API answers 200 for an inactive port too.
func (in *Inspector) askIntrospect(ctx context.Context, i *Inspection) {
	cluster := i.node.Contrail
	err := in.silences.ask(cluster.Config.Introspect, func() (err error) {
		i.entry.activity, err = cluster.Activity(ctx, i.Port.VMI)
		return err
	}, func() error {
		_, err := cluster.ControlNode(ctx)
		return err
	})
	i.entry.exists = existence(err)
	if err != nil {
		if !i.missing {
			i.Unseen = err
		}
		return
	}
	inactive := contrail.WhyInactive(i.Port.VMI, i.entry.activity)
	i.inactive, i.Agent = inactive != nil, fault.Join(i.Agent, inactive)
	i.AwaitsConfig = i.missing && i.entry.activity.Unconfigured() && len(plan(*i)) == 0
	if i.AwaitsConfig {
		i.Agent = fmt.Errorf("the agent at %s has no config for port %s: its VMI may have been deleted in Contrail, or the control node is away",
			cluster.Agent.Address(), i.Port.VMI)
	}
	if !i.inactive && !i.missing {
		linkLocal := i.entry.activity.LinkLocal
		i.Agent = port.CheckRelay(i.Record, linkLocal)
		i.moved = i.Agent != nil && linkLocal.IsValid()
		if !in.ForRepair {
			checkFloatingIPs(ctx, i)
		}
	}
}

func (in *Inspector) checkKernel(i *Inspection) {
	owner, err := i.node.OwnerOf(i.Port.VMI)
	switch {
	case i.Port.Plug.ThroughVM: // its link has no label
	case err != nil:
		i.Unknown = fault.Join(i.Unknown, err)
		return
	case i.node.IsAnothers(owner, i.Record):
		i.Stored = errors.New("a later sandbox has replaced this one; its DEL or opencontrail gc removes it")
		return
	case owner.Link != "" && owner.Link != i.Port.HostLink:
		i.Kernel = fmt.Errorf("host link %s has been renamed to %.40q, which the agent does not know", i.Port.HostLink, owner.Link)
		return
	}
	if in.ForRepair {
		i.Kernel = link.VerifyHostEnd(i.Port.HostLink)
	} else {
		in.checkPod(i)
	}
	if !i.Record.Ready {
		i.Kernel = fault.Join(errors.New("the ADD has not finished"), i.Kernel)
	}
}

// checkPod has only the host's end to go by where it cannot enter the pod: without
// CAP_SYS_ADMIN, or where the runtime's path leads nowhere or to another namespace.
func (in *Inspector) checkPod(i *Inspection) {
	p := i.Port
	pod, err := link.OpenNamespace(i.Record.Netns)
	if err == nil {
		defer pod.Close()
		err = pod.CheckHolds(p.HostLink)
	}
	i.Bridged = err == nil && pod.HasGuest(p.HostLink, p.IfName, p.MAC)
	if err != nil || i.Bridged {
		i.Kernel = link.VerifyHostEnd(p.HostLink)
		if err != nil && i.Kernel == nil {
			i.PodUnseen = fmt.Errorf("the pod's namespace cannot be entered from here: %w", err)
		}
		return
	}
	want := link.Expected{HostName: p.HostLink, PodName: p.IfName, MAC: p.MAC, Addresses: p.Prefixes(), Routes: slices.Clone(p.Routes)}
	if in.Amend != nil {
		in.Amend(&want)
	}
	i.Kernel = pod.Verify(want)
}
