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
  opencontrail doctor [namespace/pod]  check the node, and follow one pod's lookup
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
  --dry-run        gc, repair: only list what would be done

podman runs it as a netavark plugin, with info, create, setup and teardown.

Exit status: 0 if all is well, 1 if something is wrong, 2 for a usage error.
`

type options struct {
	diagnose.Options
	json bool
}

var commands = map[string]func(context.Context, diagnose.Options) (diagnose.Report, error){
	"status": diagnose.Status, "ports": diagnose.Ports, "doctor": diagnose.Doctor, "gc": diagnose.GC, "repair": diagnose.Repair,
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
	if o.Bundle == "-" {
		stdout = stderr
	}
	result, err := commands[args[0]](context.Background(), o.Options)
	if err != nil {
		result = failure{fault.Message(err)}
	}
	switch {
	case o.json:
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

func parseCommand(args []string) (o options, err error) {
	switch {
	case len(args) == 0:
		return o, errors.New("neither a command nor CNI_COMMAND is given")
	case args[0] == "help" || args[0] == "--help" || args[0] == "-h":
		return o, flag.ErrHelp
	case commands[args[0]] == nil:
		return o, fmt.Errorf("there is no command %q", args[0])
	}
	flags := flag.NewFlagSet(args[0], flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringVar(&o.Config, "config", "", "")
	flags.StringVar(&o.ConfDir, "conf-dir", "", "")
	flags.BoolVar(&o.json, "json", false, "")
	switch args[0] {
	case "doctor":
		flags.StringVar(&o.BinDir, "bin-dir", "", "")
		flags.StringVar(&o.Bundle, "bundle", "", "")
		flags.StringVar(&o.UID, "uid", "", "")
	case "gc", "repair":
		flags.BoolVar(&o.DryRun, "dry-run", false, "")
	}
	err = flags.Parse(args[1:])
	if err == nil && args[0] == "doctor" && flags.NArg() > 0 {
		o.Pod = flags.Arg(0)
		err = flags.Parse(flags.Args()[1:])
	}
	if err == nil && flags.NArg() > 0 {
		err = fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	return o, err
}

// failure is the report of a command that could not run.
type failure struct {
	Error string `json:"error"`
}

func (f failure) Print(w io.Writer) { fmt.Fprintln(w, "opencontrail:", terminal.Escape(f.Error)) }
func (failure) Sound() bool         { return false }
