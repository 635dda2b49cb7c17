package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strings"
	"time"

	"github.com/opencontrail/cni/test/contrailsim"
)

type serveCmd struct {
	Release    contrailsim.Release    `default:"2008" enum:"3.2,4.1,5.1,2008" help:"Contrail release: ${enum}."`
	Agent      string                 `default:"127.0.0.1:9091" help:"The agent's address."`
	Introspect string                 `help:"The address of the agent's introspect pages; by default port 8085 of its host."`
	API        []string               `name:"api" default:"127.0.0.1:8082" help:"The config API's addresses."`
	PortsDir   string                 `default:"/var/lib/contrail/ports" help:"Folder of the port files."`
	Cluster    string                 `default:"k8s" help:"The manager's cluster name."`
	Network    []string               `sep:"none" placeholder:"NAME=PREFIX[,PREFIX]" help:"A network, named NAME or DOMAIN:PROJECT:NAME. Repeat for more; the first is the pods' default. With none: pod-network=10.32.0.0/12."`
	Flat       bool                   `help:"Keep the subnets of --network on flat IPAMs."`
	Forwarding contrailsim.Forwarding `placeholder:"MODE" help:"Forwarding mode of the pods' default network: l3, l2_l3 or l2. By default pod-network is l3, except in release 3.2, and any other network l2_l3."`
	Pod        []string               `sep:"none" placeholder:"NAMESPACE/NAME[=NETWORK,...]" help:"A pod to create at start. Repeat for more."`
	Trunk      string                 `placeholder:"LINK" help:"The link that carries a nested node's VLANs."`
	LinkLocal  bool                   `help:"Let the node reach each port at its link-local address. That takes nft."`
	NoDatapath bool                   `help:"Make no links and carry no traffic."`

	SubscribeDelay time.Duration `group:"Timing" help:"How long config takes to follow a subscription."`
	ActivateDelay  time.Duration `group:"Timing" default:"20ms" help:"How long traffic takes to follow a port's config and carrier."`
	DeleteDelay    time.Duration `group:"Timing" help:"How long a DELETE stays queued."`
	Linger         time.Duration `group:"Timing" default:"100ms" help:"For how long after a DELETE a POST wedges the port."`

	TLSCAFile        string            `name:"tls-ca-file" group:"Security" placeholder:"FILE" help:"Serve the config API and Keystone over TLS, and write the generated CA here."`
	KeystoneUser     string            `group:"Security" and:"keystone" help:"Demand tokens, and serve Keystone v2 and v3 for this user."`
	KeystonePassword string            `group:"Security" and:"keystone" help:"The user's password."`
	KeystoneProject  string            `group:"Security" default:"admin" help:"The user's project."`
	KeystonePort     string            `group:"Security" default:"5000" help:"Keystone's port, on the config API's first address."`
	KeystoneRules    contrailsim.Rules `group:"Security" mapsep:"," placeholder:"TYPE=CRUD,..." help:"Make the user a member of its project, under these RBAC rules."`

	Kube kubeWatcher `embed:"" prefix:"kube-" group:"Kubernetes"`
}

func (c *serveCmd) options() (contrailsim.Options, error) {
	opts := contrailsim.Options{
		Release: c.Release, Agent: c.Agent, Introspect: c.Introspect, API: c.API, PortsDir: c.PortsDir, Cluster: c.Cluster,
		PodForwarding: c.Forwarding, Trunk: c.Trunk, LinkLocal: c.LinkLocal, NoDatapath: c.NoDatapath, TLS: c.TLSCAFile != "",
		Timing: contrailsim.Timing{Subscribe: c.SubscribeDelay, Activate: c.ActivateDelay, Delete: c.DeleteDelay, Linger: c.Linger},
	}
	if c.KeystoneUser != "" {
		opts.Keystone = &contrailsim.Credentials{User: c.KeystoneUser, Password: c.KeystonePassword, Project: c.KeystoneProject, Port: c.KeystonePort}
		opts.Keystone.Member = len(c.KeystoneRules) > 0
	}
	for _, text := range c.Network {
		name, prefixes, _ := strings.Cut(text, "=")
		network := contrailsim.Network{Name: name, Flat: c.Flat}
		for field := range strings.SplitSeq(prefixes, ",") {
			prefix, err := netip.ParsePrefix(field)
			if err != nil {
				return opts, fmt.Errorf("--network %q: want NAME=PREFIX[,PREFIX]: %w", text, err)
			}
			network.Subnets = append(network.Subnets, contrailsim.Subnet{Prefix: prefix})
		}
		opts.Networks = append(opts.Networks, network)
	}
	return opts, nil
}

func parsePod(text string) (contrailsim.Pod, error) {
	var pod contrailsim.Pod
	name, networks, _ := strings.Cut(text, "=")
	var ok bool
	if pod.Namespace, pod.Name, ok = strings.Cut(name, "/"); !ok {
		return pod, fmt.Errorf("pod %q: want NAMESPACE/NAME[=NETWORK,...]", text)
	}
	for network := range strings.SplitSeq(networks, ",") {
		pod.Interfaces = append(pod.Interfaces, contrailsim.Interface{Network: network})
	}
	return pod, nil
}

func (c *serveCmd) Run(ctx context.Context, socket control) error {
	opts, err := c.options()
	if err != nil {
		return err
	}
	sim, err := contrailsim.Start(opts)
	if err != nil {
		return err
	}
	return errors.Join(c.serve(ctx, sim, socket), sim.Close())
}

func (c *serveCmd) serve(ctx context.Context, sim *contrailsim.Sim, socket control) error {
	if sim.Keystone != nil && len(c.KeystoneRules) > 0 {
		sim.Keystone.SetRules(c.KeystoneRules)
	}
	for _, text := range c.Pod {
		pod, err := parsePod(text)
		if err != nil {
			return err
		}
		if _, err := sim.AddPod(pod); err != nil {
			return err
		}
	}
	if c.TLSCAFile != "" {
		if err := os.WriteFile(c.TLSCAFile, sim.CA, 0o644); err != nil {
			return err
		}
	}
	if c.Kube.URL != "" {
		if err := c.Kube.start(ctx, sim); err != nil {
			return err
		}
	}
	// The socket comes last, so that a script can take it to mean "ready".
	listener, err := net.Listen("unix", string(socket))
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	log.Printf("simulating Contrail %s: agent on %s, config API on %s", sim.Release, sim.Agent.Addr(), strings.Join(sim.API.Addrs(), ", "))
	err = http.Serve(listener, controlHandler(sim))
	if ctx.Err() == nil {
		return err
	}
	return nil
}
