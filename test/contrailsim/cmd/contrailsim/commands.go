package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/opencontrail/cni/test/contrailsim"
)

type format struct {
	JSON bool `name:"json" help:"Print JSON."`
}

// show prints a line for each item and no heading, so that no output means no items.
func show[T any](f format, items []T, row func(T) []string) error {
	if f.JSON {
		encoder := json.NewEncoder(os.Stdout)
		encoder.SetIndent("", "  ")
		return encoder.Encode(items)
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, item := range items {
		fmt.Fprintln(table, strings.Join(row(item), "\t"))
	}
	return table.Flush()
}

type portsCmd struct {
	Format format `embed:""`
}

func (c *portsCmd) Run(ctx context.Context, sim control) error {
	var ports []contrailsim.Port
	if err := sim.call(ctx, http.MethodGet, "/ports", nil, &ports); err != nil {
		return err
	}
	return show(c.Format, ports, func(p contrailsim.Port) []string {
		state := "waiting"
		switch {
		case p.Deleting:
			state = "deleting"
		case p.Wedged:
			state = "wedged"
		case p.Resolved:
			state = "resolved"
		}
		return []string{p.VMI, p.Link, p.Route, state}
	})
}

type objectsCmd struct {
	Format  format              `embed:""`
	Creator contrailsim.Creator `enum:"any,admin,manager,client" default:"any" help:"List only what this creator made: ${enum}."`
}

func (c *objectsCmd) Run(ctx context.Context, sim control) error {
	var objects []contrailsim.Object
	if err := sim.call(ctx, http.MethodGet, "/objects", nil, &objects); err != nil {
		return err
	}
	objects = slices.DeleteFunc(objects, func(o contrailsim.Object) bool { return c.Creator != "any" && o.Creator != c.Creator })
	return show(c.Format, objects, func(o contrailsim.Object) []string {
		row := []string{o.Type, o.UUID, string(o.Creator), o.Name}
		if o.Address.IsValid() {
			row = append(row, o.Address.String())
		}
		return row
	})
}

type podsCmd struct {
	Format format `embed:""`
}

func (c *podsCmd) Run(ctx context.Context, sim control) error {
	var pods []contrailsim.Pod
	if err := sim.call(ctx, http.MethodGet, "/pods", nil, &pods); err != nil {
		return err
	}
	return show(c.Format, pods, podRow)
}

func podRow(pod contrailsim.Pod) []string {
	row := []string{pod.Namespace + "/" + pod.Name, pod.UID}
	for _, iface := range pod.Interfaces {
		for _, address := range iface.Addresses {
			row = append(row, address.Prefix.String())
		}
	}
	return row
}

type addPodCmd struct {
	Format format        `embed:""`
	Pod    string        `arg:"" help:"NAMESPACE/NAME, or NAMESPACE/NAME=NETWORK,... for an interface on each network."`
	UID    string        `name:"uid" help:"The pod's UID. The default is random."`
	Delay  time.Duration `help:"How late the manager is."`
	VLAN   int           `name:"vlan" help:"Make the interfaces sub-interfaces, with tags that count up from this one."`
}

func (c *addPodCmd) Run(ctx context.Context, sim control) error {
	pod, err := parsePod(c.Pod)
	if err != nil {
		return err
	}
	pod.UID, pod.Delay = c.UID, c.Delay
	if c.VLAN != 0 {
		for i := range pod.Interfaces {
			pod.Interfaces[i].VLAN = c.VLAN + i
		}
	}
	if err := sim.call(ctx, http.MethodPost, "/pods", pod, &pod); err != nil {
		return err
	}
	return show(c.Format, []contrailsim.Pod{pod}, podRow)
}

type removePodCmd struct {
	Pod string `arg:"" help:"NAMESPACE/NAME, or a UID."`
}

func (c *removePodCmd) Run(ctx context.Context, sim control) error {
	return sim.call(ctx, http.MethodDelete, "/pods/"+url.PathEscape(c.Pod), nil, nil)
}

type agentCmd struct {
	Action string `arg:"" enum:"stop,start,restart" help:"One of ${enum}."`
}

func (c *agentCmd) Run(ctx context.Context, sim control) error {
	return sim.call(ctx, http.MethodPost, "/agent/"+c.Action, nil, nil)
}
