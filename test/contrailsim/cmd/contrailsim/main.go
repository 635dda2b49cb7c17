// Command contrailsim runs the Contrail simulator, and talks to a running one.
package main

import (
	"context"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
)

const description = `A stand-in for Contrail on one node: the vRouter agent, the config API and the manager.

It is NOT safe to run on a host. "serve" makes bridges and links, changes sysctls, takes over any link that a client names, and asks no client who it is. Run it in a network namespace of its own.`

type cli struct {
	Control control `default:"/run/contrailsim.sock" env:"CONTRAILSIM_CONTROL" help:"Unix socket on which the other commands reach \"serve\"."`

	Serve     serveCmd     `cmd:"" help:"Run the simulator until a signal. It makes links, and belongs in a network namespace of its own."`
	Ports     portsCmd     `cmd:"" help:"List the agent's ports: VMI, link, route and state."`
	Objects   objectsCmd   `cmd:"" help:"List config objects: type, uuid, creator, name and address."`
	Pods      podsCmd      `cmd:"" help:"List the manager's pods: name, UID and addresses."`
	AddPod    addPodCmd    `cmd:"" help:"Have the manager create a pod's objects, and print the pod."`
	RemovePod removePodCmd `cmd:"" help:"Have the manager delete a pod's objects."`
	Agent     agentCmd     `cmd:"" help:"Stop, start or restart the agent."`

	AddFloatingIP addFloatingIPCmd `cmd:"" name:"add-floating-ip" help:"Have an admin create a floating IP, and print its uuid."`
	Ref           refCmd           `cmd:"" help:"Have an admin link one object to another, or unlink it."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	var args cli
	command := kong.Parse(&args, kong.Name("contrailsim"), kong.Description(description), kong.BindTo(ctx, (*context.Context)(nil)))
	command.FatalIfErrorf(command.Run(args.Control))
}
