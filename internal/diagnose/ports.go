package diagnose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"sort"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/reconcile"
	"github.com/opencontrail/cni/internal/store"
	"github.com/opencontrail/cni/internal/terminal"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// row is one interface of an attachment.
type row struct {
	Pod            string         `json:"pod"`
	ContainerID    string         `json:"containerID"`
	Network        string         `json:"network"` // the config's name; empty for the official plugin's
	IfName         string         `json:"ifname"`
	Addresses      []netip.Prefix `json:"addresses"`
	HostLink       string         `json:"hostLink"`
	VM             string         `json:"vm"`
	VMI            string         `json:"vmi"`
	VirtualNetwork string         `json:"virtualNetwork"`
	Created        time.Time      `json:"created,omitzero"`
	Official       bool           `json:"official,omitempty"`
	Busy           bool           `json:"busy,omitempty"` // an ADD or DEL is in progress, so nothing is compared
	Problems       problems       `json:"problems"`
	Unseen         string         `json:"unseen,omitempty"`    // why it is not known whether the port is active
	PodUnseen      string         `json:"podUnseen,omitempty"` // why only the host's end of the link was checked
	Bridged        bool           `json:"bridged,omitempty"`   // a guest has the addresses, so they were not checked
	Unknown        string         `json:"unknown,omitempty"`   // why it is not known whether the port is sound

	key          store.Key
	unanswered   bool // it is Unknown because of the agent
	awaitsConfig bool // as in reconcile.Inspection
}

// problems says how each party differs from the record.
type problems struct {
	Record   string `json:"record,omitempty"`
	Kernel   string `json:"kernel,omitempty"`
	PortFile string `json:"portFile,omitempty"`
	Agent    string `json:"agent,omitempty"`
}

func (p problems) list() []string {
	return slices.DeleteFunc([]string{p.Record, p.Kernel, p.PortFile, p.Agent}, func(s string) bool { return s == "" })
}

func (r row) advice() string {
	startOver := "recreate the pod"
	if r.Pod != "" && !store.InKubernetes(r.Pod) {
		startOver = "restart the container"
	}
	if r.awaitsConfig {
		return "if that lasts while the agent is connected to a control node, " + startOver
	}
	if r.Problems.Record == "" && r.Problems.Kernel == "" {
		return "run opencontrail repair, and " + startOver + " if that does not mend it"
	}
	return startOver
}

func rowOf(i reconcile.Inspection) row {
	record, p := i.Record, i.Port
	r := row{
		Pod: record.Pod, ContainerID: record.ContainerID, Network: record.Network, IfName: cmp.Or(p.IfName, record.IfName),
		Addresses: append([]netip.Prefix{}, p.Prefixes()...), HostLink: p.HostLink, VM: p.VM, VMI: p.VMI, VirtualNetwork: p.Network,
		Created: record.Created, Official: p.Plug.ThroughVM, key: record.Key, awaitsConfig: i.AwaitsConfig,
	}
	if i.Busy() {
		r.Busy = true
		return r
	}
	r.Problems = problems{Record: text(i.Stored)}
	if i.Stored == nil {
		r.Problems = problems{Kernel: text(i.Kernel), PortFile: text(i.File), Agent: text(i.Agent)}
	}
	r.Unknown, r.Unseen, r.PodUnseen, r.Bridged = text(i.Unknown), text(i.Unseen), text(i.PodUnseen), i.Bridged
	_, r.unanswered = errors.AsType[*vrouter.Error](i.Unknown)
	if state, why := i.State(); state == reconcile.Unknown && i.Unknown == nil { // introspect has not answered in time
		r.Unknown, r.unanswered = fault.Message(why), true
	}
	return r
}

func (r row) owner() string { return ownerName(r.Pod, r.ContainerID) }

func ownerName(pod, containerID string) string { return cmp.Or(pod, fmt.Sprintf("%.12s", containerID)) }

func (r row) addresses() string {
	return strings.Trim(strings.ReplaceAll(fmt.Sprint(r.Addresses), " ", ","), "[]")
}

type portList struct {
	Ports []row `json:"ports"`
}

// Ports lists each attached interface.
func Ports(ctx context.Context, o Options) (Report, error) {
	nodes, err := o.openNodes(ctx)
	if err != nil {
		return nil, err
	}
	raiseIntrospectTimeout(nodes...)
	rows, err := inspectAll(ctx, nodes)
	return portList{rows}, err
}

func inspectAll(ctx context.Context, nodes []*port.Node) ([]row, error) {
	rows := []row{}
	var inspector reconcile.Inspector
	err := inspector.Each(ctx, nodes, func(i reconcile.Inspection) { rows = append(rows, rowOf(i)) })
	sort.Slice(rows, func(i, j int) bool {
		a, b := rows[i], rows[j]
		return cmp.Or(cmp.Compare(a.owner(), b.owner()), cmp.Compare(a.IfName, b.IfName), a.Created.Compare(b.Created)) < 0
	})
	return rows, err
}

func (l portList) Sound() bool {
	return !slices.ContainsFunc(l.Ports, func(r row) bool { return r.Problems != problems{} || r.unanswered })
}

func (l portList) Print(w io.Writer) {
	if len(l.Ports) == 0 {
		fmt.Fprintln(w, "No container is attached.")
		return
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "POD\tINTERFACE\tADDRESSES\tHOST LINK\tVMI\tNETWORK\tAGE\tKERNEL\tFILE\tAGENT")
	for _, r := range l.Ports {
		cells := []string{r.owner(), r.IfName, r.addresses(), r.HostLink, r.VMI, r.VirtualNetwork, age(r.Created)}
		for i, problem := range []string{r.Problems.Kernel, r.Problems.PortFile, r.Problems.Agent} {
			switch {
			case r.Problems.Record != "", problem == "" && (r.Unknown != "" || i == 0 && r.PodUnseen != ""):
				cells = append(cells, "?")
			case r.Busy:
				cells = append(cells, "busy")
			case problem != "":
				cells = append(cells, "BAD")
			case i == 0 && r.Bridged:
				cells = append(cells, "bridged")
			default:
				cells = append(cells, "ok")
			}
		}
		for i := range cells {
			cells[i] = cmp.Or(terminal.Escape(cells[i]), "-")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	_ = table.Flush()
	if i := slices.IndexFunc(l.Ports, func(r row) bool { return r.Unseen != "" && r.Unknown == "" }); i >= 0 {
		fmt.Fprintln(w)
		terminal.PrintLine(w, "The agent may hold a port that carries no traffic, and that was not checked: %s", l.Ports[i].Unseen)
	}
	if i := slices.IndexFunc(l.Ports, func(r row) bool { return r.PodUnseen != "" }); i >= 0 {
		fmt.Fprintln(w)
		terminal.PrintLine(w, "Where KERNEL is ?, only the host's end of the link was checked: %s", l.Ports[i].PodUnseen)
	}
	if slices.ContainsFunc(l.Ports, func(r row) bool { return r.Problems != problems{} || r.Unknown != "" }) {
		fmt.Fprintln(w)
	}
	for _, r := range l.Ports {
		if r.Unknown != "" {
			terminal.PrintLine(w, "%s %s was not checked: %s", r.owner(), r.IfName, r.Unknown)
		}
		for _, problem := range r.Problems.list() {
			terminal.PrintLine(w, "%s %s: %s", r.owner(), r.IfName, problem)
		}
	}
}

func age(created time.Time) string {
	switch elapsed := max(time.Since(created), 0); {
	case created.IsZero():
		return ""
	case elapsed < 2*time.Minute:
		return fmt.Sprintf("%ds", elapsed/time.Second)
	case elapsed < 2*time.Hour:
		return fmt.Sprintf("%dm", elapsed/time.Minute)
	case elapsed < 48*time.Hour:
		return fmt.Sprintf("%dh", elapsed/time.Hour)
	default:
		return fmt.Sprintf("%dd", elapsed/(24*time.Hour))
	}
}

func text(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
