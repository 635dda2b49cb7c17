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

	"github.com/opencontrail/cni/internal/attach"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/official"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/store"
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
	Bridged        bool           `json:"bridged,omitempty"`   // a virtual machine has the addresses, so they were not checked
	Unknown        string         `json:"unknown,omitempty"`   // why it is not known whether the port is sound

	key    store.Key
	silent bool // the agent did not answer in time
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

func (p problems) advice() string {
	if p.Record == "" && p.Kernel == "" {
		return "run opencontrail repair, and recreate a pod that it cannot mend"
	}
	return "recreate the pod"
}

func rowOf(key store.Key) row {
	return row{ContainerID: key.ContainerID, Network: key.Network, IfName: key.IfName, Addresses: []netip.Prefix{}, key: key}
}

func (r row) with(h port.Health) row {
	r.IfName, r.HostLink, r.VM, r.VMI, r.VirtualNetwork = h.IfName, h.HostLink, h.VM, h.VMI, h.Network
	r.Addresses = append([]netip.Prefix{}, h.Prefixes()...)
	r.Problems = problems{Kernel: text(h.Kernel), PortFile: text(h.File), Agent: text(h.Agent)}
	r.Unseen, r.PodUnseen, r.Bridged = text(h.Unseen), text(h.PodUnseen), h.Bridged
	if r.silent = errors.Is(h.Agent, context.DeadlineExceeded); r.silent {
		r.Unknown, r.Problems.Agent = r.Problems.Agent, ""
	}
	return r
}

func (r row) owner() string { return cmp.Or(r.Pod, fmt.Sprintf("%.12s", r.ContainerID)) }

func (r row) addresses() string {
	return strings.Trim(strings.ReplaceAll(fmt.Sprint(r.Addresses), " ", ","), "[]")
}

type portList struct {
	Ports []row `json:"ports"`
}

// Ports lists each attached interface.
func Ports(ctx context.Context, o Options) (Report, error) {
	nodes, err := o.openNodes()
	if err != nil {
		return nil, err
	}
	rows, err := inspectAll(ctx, nodes)
	return portList{rows}, err
}

// maxSilences spares an agent that hangs a timeout for each of its ports.
const maxSilences = 2

func inspectAll(ctx context.Context, nodes []*port.Node) (rows []row, err error) {
	rows = []row{}
	silences := 0
	add := func(look func(context.Context) []row) {
		limit := stepTimeout
		if silences >= maxSilences {
			limit = 0
		}
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		more := look(ctx)
		if rows = append(rows, more...); slices.ContainsFunc(more, func(r row) bool { return r.silent }) {
			silences++
		}
	}
	for i, n := range nodes {
		keys, keysErr := n.Store.Keys()
		err = fault.Join(err, keysErr)
		for _, key := range keys {
			add(func(ctx context.Context) []row { return inspect(ctx, n, key) })
		}
		if slices.ContainsFunc(nodes[:i], func(earlier *port.Node) bool { return earlier.Config.OfficialDir == n.Config.OfficialDir }) {
			continue
		}
		for _, file := range official.Files(n) {
			pod := strings.Replace(strings.TrimPrefix(file.VMName, n.Config.ClusterName+"__"), "__", "/", 1)
			add(func(ctx context.Context) []row {
				return []row{row{Pod: pod, ContainerID: file.ContainerID, Official: true}.with(official.Inspect(ctx, n, file, asRecorded))}
			})
		}
	}
	for _, lost := range attach.Unrecorded(nodes) {
		key, _ := store.ParseKey(lost.Attachment)
		r := rowOf(key)
		r.VMI, r.HostLink, r.Unknown = lost.VMI, link.HostName(lost.VMI), lost.Problem
		rows = append(rows, r)
	}
	slices.SortFunc(rows, func(a, b row) int {
		return cmp.Or(cmp.Compare(a.owner(), b.owner()), cmp.Compare(a.IfName, b.IfName), a.Created.Compare(b.Created))
	})
	return rows, err
}

func asRecorded(*link.Expected) {}

func inspect(ctx context.Context, n *port.Node, key store.Key) (rows []row) {
	r := rowOf(key)
	record, err := n.Store.Read(key)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		if ports, _ := n.PortsOf(key); len(ports) > 0 {
			r.VMI, r.HostLink = ports[0].VMI, link.HostName(ports[0].VMI)
		}
		r.Problems.Record = err.Error()
		return []row{r}
	}
	r.Pod, r.Created = record.Pod, record.Created
	for _, health := range n.Inspect(ctx, record, asRecorded) {
		if r.Busy = health.Err() != nil && n.Busy(ctx, key); r.Busy {
			health = port.Health{Port: health.Port}
		}
		inspected := r.with(health)
		if later, _ := n.Store.Owner(health.VMI); later.Key != key && n.Store.Has(later.Key) {
			inspected.Problems = problems{Record: "a later sandbox has replaced this one; its DEL or opencontrail gc removes it"}
		}
		rows = append(rows, inspected)
	}
	return rows
}

func (l portList) Sound() bool {
	return !slices.ContainsFunc(l.Ports, func(r row) bool { return r.Problems != problems{} || r.silent })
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
			cells[i] = cmp.Or(Printable(cells[i]), "-")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	_ = table.Flush()
	if i := slices.IndexFunc(l.Ports, func(r row) bool { return r.Unseen != "" }); i >= 0 {
		fmt.Fprintln(w)
		printLine(w, "The agent may hold a port that carries no traffic, and that was not checked: %s", l.Ports[i].Unseen)
	}
	if i := slices.IndexFunc(l.Ports, func(r row) bool { return r.PodUnseen != "" }); i >= 0 {
		fmt.Fprintln(w)
		printLine(w, "Where KERNEL is ?, only the host's end of the link was checked: %s", l.Ports[i].PodUnseen)
	}
	if slices.ContainsFunc(l.Ports, func(r row) bool { return r.Problems != problems{} || r.Unknown != "" }) {
		fmt.Fprintln(w)
	}
	for _, r := range l.Ports {
		if r.Unknown != "" {
			printLine(w, "%s %s was not checked: %s", r.owner(), r.IfName, r.Unknown)
		}
		for _, problem := range r.Problems.list() {
			printLine(w, "%s %s: %s", r.owner(), r.IfName, problem)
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
