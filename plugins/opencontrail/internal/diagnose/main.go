// Package diagnose is what the plugin does when a person runs it: the ports,
// doctor and gc commands. They look at the node with CHECK's and GC's code.
package diagnose

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"time"

	"github.com/opencontrail/cni/plugins/opencontrail/internal/fault"
)

const usage = `opencontrail is the CNI plugin for OpenContrail. Run by hand, it diagnoses the node.

Usage:
  opencontrail ports                   list the attachments, and whether each is sound
  opencontrail doctor [namespace/pod]  check the node, and follow one pod's lookup
  opencontrail gc [--dry-run]          reclaim what is provably dead
  opencontrail --version

Flags:
  --config FILE    the CNI config; by default the first of ours in --conf-dir
  --conf-dir DIR   where the runtime reads configs (default /etc/cni/net.d)
  --json           print JSON
  --bin-dir DIR    doctor: where the runtime finds plugins (default /opt/cni/bin)
  --uid UID        doctor: the pod's UID, which agents 4.0 to 2005 need
  --dry-run        gc: only list what would be reclaimed

Exit status: 0 if all is well, 1 if something is wrong, 2 for a usage error.
`

// stepTimeout bounds each question to a server.
const stepTimeout = 5 * time.Second

type options struct {
	config, confDir, binDir string
	pod, uid                string
	json, dryRun            bool
}

// report is a command's result. Its JSON form is its exported fields.
type report interface {
	print(io.Writer)
	sound() bool
}

var commands = map[string]func(context.Context, options) (report, error){"ports": ports, "doctor": doctor, "gc": gc}

// Main runs one command and returns its exit status.
func Main(args []string, version string, stdout, stderr io.Writer) int {
	if len(args) == 1 && (args[0] == "--version" || args[0] == "version") {
		fmt.Fprintln(stdout, "opencontrail", version)
		return 0
	}
	o, err := parse(args)
	if errors.Is(err, flag.ErrHelp) {
		fmt.Fprint(stdout, usage)
		return 0
	} else if err != nil {
		fmt.Fprintf(stderr, "opencontrail: %v\n\n%s", err, usage)
		return 2
	}
	result, err := commands[args[0]](context.Background(), o)
	if err != nil {
		result = failure{fault.Message(err)}
	}
	switch {
	case o.json:
		encoder := json.NewEncoder(stdout)
		encoder.SetIndent("", "  ")
		_ = encoder.Encode(result)
	case err != nil:
		result.print(stderr)
	default:
		result.print(stdout)
	}
	if !result.sound() {
		return 1
	}
	return 0
}

func parse(args []string) (o options, err error) {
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
	flags.StringVar(&o.config, "config", "", "")
	flags.StringVar(&o.confDir, "conf-dir", "/etc/cni/net.d", "")
	flags.BoolVar(&o.json, "json", false, "")
	switch args[0] {
	case "doctor":
		flags.StringVar(&o.binDir, "bin-dir", "/opt/cni/bin", "")
		flags.StringVar(&o.uid, "uid", "", "")
	case "gc":
		flags.BoolVar(&o.dryRun, "dry-run", false, "")
	}
	err = flags.Parse(args[1:])
	if err == nil && args[0] == "doctor" && flags.NArg() > 0 {
		o.pod = flags.Arg(0)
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

func (f failure) print(w io.Writer) { fmt.Fprintln(w, "opencontrail:", f.Error) }
func (failure) sound() bool         { return false }

func text(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
