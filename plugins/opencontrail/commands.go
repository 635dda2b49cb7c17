package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"

	"github.com/opencontrail/cni/internal/diagnose"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/terminal"
)

const usage = `opencontrail is the CNI plugin for OpenContrail. Run by hand, it diagnoses the node.

Usage:
  opencontrail status                  sum the node up: version, agent, control node, ports, pending deletes
  opencontrail ports                   list the attachments, and whether each is sound
  opencontrail doctor [POD]            check the node, and follow one pod's lookup
  opencontrail trace POD DEST[:PORT]   say why a pod cannot reach a pod of this node, or an address
  opencontrail flows [POD]             list the vRouter's flows, and what drops them
  opencontrail gc [--dry-run]          remove what is stale, and finish pending deletes
  opencontrail repair [--dry-run]      give running pods their lost port files and ports back
  opencontrail --version

Flags:
  --config FILE    the CNI config or podman network; by default the first of ours
  --conf-dir DIR   where the runtime reads configs (default: as its own config says, or /etc/cni/net.d)
  --json           print JSON
  --bin-dir DIR    doctor: where the runtime finds plugins (likewise, or /opt/cni/bin)
  --bundle FILE    doctor: also write a tar.gz for a bug report; - for stdout
  --uid UID        doctor: the pod's UID, which agents 4.0 to 2005 need
  --udp            trace: UDP, and not TCP
  --service        trace: the address is a Service's, which not every node can tell
  --backend POD    trace: the Service's pod at which a packet from another node arrives
  --dropped        flows: only those that are dropped
  --follow         flows: go on, and print each new one
  --until-eof      flows: for kubectl opencontrail; run until stdin ends, with signs of life on stderr
  --limit N        flows: the most to print at once (default 1000); 0 for all
  --dry-run        gc, repair: only list what would be done

POD is a pod's namespace/name, or the name or ID of a container outside Kubernetes.
To trace a packet where it arrives from another node, give its source as ADDRESS[:PORT] in place of POD.

podman runs it as a netavark plugin, with info, create, setup and teardown.

Exit status: 0 if all is well, 1 if something is wrong, 2 for a usage error.
`

// commands has all but flows, which prints as it goes.
var commands = map[string]func(context.Context, diagnose.Options) (diagnose.Report, error){
	"ports": diagnose.Ports, "status": diagnose.Status, "doctor": diagnose.Doctor, "trace": diagnose.Trace,
	"gc": diagnose.GC, "repair": diagnose.Repair,
}

// runCommand is what the plugin does when a person runs it. It returns the exit status.
func runCommand(args []string, stdout, stderr io.Writer) int {
	if len(args) == 1 && (args[0] == "--version" || args[0] == "version") {
		fmt.Fprintln(stdout, "opencontrail", version)
		return 0
	}
	o, err := parseCommand(args)
	if errors.Is(err, flag.ErrHelp) {
		fmt.Fprint(stdout, usage)
		return 0
	} else if err != nil {
		fmt.Fprintf(stderr, "opencontrail: %v\n\n%s", err, usage)
		return 2
	}
	o.Version = version
	if args[0] == "flows" {
		return listFlows(o, stdout, stderr)
	}
	if o.Bundle == "-" {
		stdout = stderr
	}
	result, err := commands[args[0]](context.Background(), o)
	if err != nil {
		result = failure{fault.Message(err)}
	}
	switch {
	case o.JSON:
		terminal.PrintJSON(stdout, result)
	case err != nil:
		result.Print(stderr)
	default:
		result.Print(stdout)
	}
	if !result.Sound() {
		return 1
	}
	return 0
}

// failure is the report of a command that could not run.
type failure struct {
	Error string `json:"error"`
}

func (f failure) Print(w io.Writer) { fmt.Fprintln(w, "opencontrail:", terminal.Escape(f.Error)) }
func (failure) Sound() bool         { return false }
