package diagnose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/netip"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/opencontrail/cni/plugins/opencontrail/internal/link"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/node"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/state"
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
	Busy           bool           `json:"busy,omitempty"` // an ADD or DEL is in progress, so nothing is judged
	Problems       problems       `json:"problems"`

	key state.Key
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

func (r row) with(h node.Health) row {
	r.IfName, r.HostLink, r.VM, r.VMI, r.VirtualNetwork = h.IfName, h.HostLink, h.VM, h.VMI, h.Network
	r.Addresses = append([]netip.Prefix{}, h.Prefixes()...)
	r.Problems = problems{Kernel: text(h.Kernel), PortFile: text(h.File), Agent: text(h.Agent)}
	return r
}

func (r row) owner() string { return cmp.Or(r.Pod, fmt.Sprintf("%.12s", r.ContainerID)) }

func (r row) addresses() string {
	return strings.Trim(strings.ReplaceAll(fmt.Sprint(r.Addresses), " ", ","), "[]")
}

type portList struct {
	Ports []row `json:"ports"`
}

func ports(ctx context.Context, o options) (report, error) {
	n, err := o.openNode()
	if err != nil {
		return nil, err
	}
	rows, err := inspectAll(ctx, n)
	return portList{rows}, err
}

func inspectAll(ctx context.Context, n *node.Node) ([]row, error) {
	keys, err := n.Store.Keys()
	inherited := n.Official.Of(n.Official.Entries()...)
	ctx, cancel := context.WithTimeout(ctx, stepTimeout+time.Duration(len(keys)+len(inherited))*20*time.Millisecond)
	defer cancel()
	rows := []row{}
	for _, key := range keys {
		rows = append(rows, inspect(ctx, n, key)...)
	}
	for _, port := range inherited {
		pod := strings.Replace(strings.TrimPrefix(port.VMName, n.Config.ClusterName+"__"), "__", "/", 1)
		rows = append(rows, row{Pod: pod, ContainerID: port.ContainerID, Official: true}.with(n.InspectOfficial(ctx, port, asRecorded)))
	}
	slices.SortFunc(rows, func(a, b row) int {
		return cmp.Or(cmp.Compare(a.owner(), b.owner()), cmp.Compare(a.IfName, b.IfName), a.Created.Compare(b.Created))
	})
	return rows, err
}

func asRecorded(*link.Expected) {}

func inspect(ctx context.Context, n *node.Node, key state.Key) (rows []row) {
	r := row{ContainerID: key.ContainerID, Network: key.Network, IfName: key.IfName, Addresses: []netip.Prefix{}, key: key}
	record, err := n.Store.Read(key)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		if ports, _ := n.Store.PortsOf(key); len(ports) > 0 {
			r.VMI, r.HostLink = ports[0], link.HostName(ports[0])
		}
		r.Problems.Record = err.Error()
		return []row{r}
	}
	r.Pod, r.Created = record.Pod, record.Created
	for _, health := range n.Inspect(ctx, record, asRecorded) {
		if r.Busy = health.Err() != nil && n.Busy(ctx, key); r.Busy {
			health = node.Health{Port: health.Port}
		}
		inspected := r.with(health)
		if n.Store.OwnedByOther(health.VMI, key) {
			inspected.Problems = problems{Record: "a later sandbox has replaced this one; its DEL or opencontrail gc removes it"}
		}
		rows = append(rows, inspected)
	}
	return rows
}

func (l portList) sound() bool {
	return !slices.ContainsFunc(l.Ports, func(r row) bool { return r.Problems != problems{} })
}

func (l portList) print(w io.Writer) {
	if len(l.Ports) == 0 {
		fmt.Fprintln(w, "No container is attached.")
		return
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "POD\tINTERFACE\tADDRESSES\tHOST LINK\tVMI\tNETWORK\tAGE\tKERNEL\tFILE\tAGENT")
	for _, r := range l.Ports {
		cells := []string{r.owner(), r.IfName, r.addresses(), r.HostLink, r.VMI, r.VirtualNetwork, age(r.Created)}
		for _, problem := range []string{r.Problems.Kernel, r.Problems.PortFile, r.Problems.Agent} {
			switch {
			case r.Problems.Record != "":
				cells = append(cells, "?")
			case r.Busy:
				cells = append(cells, "busy")
			case problem != "":
				cells = append(cells, "BAD")
			default:
				cells = append(cells, "ok")
			}
		}
		for i := range cells {
			cells[i] = cmp.Or(cells[i], "-")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	_ = table.Flush()
	if !l.sound() {
		fmt.Fprintln(w)
	}
	for _, r := range l.Ports {
		for _, problem := range r.Problems.list() {
			fmt.Fprintf(w, "%s %s: %s\n", r.owner(), r.IfName, problem)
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
