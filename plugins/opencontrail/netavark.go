package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/terminal"
)

// netavarkCommands are those of netavark's plugin API. podman runs create itself,
// and netavark the others. To the log and the monitor, setup is an ADD and teardown a DEL.
var netavarkCommands = map[string]func(args []string) error{
	"info":     printInfo,
	"create":   createNetwork,
	"setup":    func(args []string) error { return serveNetavark("ADD", args, setup) },
	"teardown": func(args []string) error { return serveNetavark("DEL", args, teardown) },
}

// runNetavark returns the exit status.
func runNetavark(command string, args []string) int {
	if command != "info" && stdinIsTerminal() {
		fmt.Fprintf(os.Stderr, "opencontrail: %s is for podman, which sends it JSON; see podman network create --driver opencontrail\n", command)
		return 2
	}
	err := netavarkCommands[command](args)
	if err == nil {
		return 0
	}
	// podman takes no other member, and shows the text on a terminal.
	_ = printJSON(map[string]string{"error": terminal.Escape(fmt.Sprintf("%.8000s", fault.Message(err)))})
	return 1
}

func printJSON(value any) error { return json.NewEncoder(os.Stdout).Encode(value) }

func printInfo([]string) error {
	return printJSON(map[string]string{"version": version, "api_version": "1.0.0"})
}

func readNetavarkInput() ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(os.Stdin, netconf.MaxSize+1))
	if err != nil {
		return nil, fault.New(fault.IO, "read the input: %w", err)
	}
	if len(data) > netconf.MaxSize {
		_, _ = io.CopyN(io.Discard, os.Stdin, 64*netconf.MaxSize) // podman sees our answer only after it has written everything
		return nil, fault.New(fault.BadConfig, "the input is larger than the limit of %d bytes", netconf.MaxSize)
	}
	return data, nil
}

// decodeNetavark words an error for someone who has the JSON in hand, and not our types.
func decodeNetavark(data []byte, value any) error {
	err := json.Unmarshal(data, value)
	switch wrong, isType := errors.AsType[*json.UnmarshalTypeError](err); {
	case err == nil:
		return nil
	case !isType:
		return fault.New(fault.Undecodable, "the input is not JSON: %w", err)
	case wrong.Field == "":
		return fault.New(fault.Undecodable, "the input is not a JSON object")
	default:
		return fault.New(fault.Undecodable, "the input's %.80q cannot be a JSON %.80s", wrong.Field, wrong.Value)
	}
}

// checkNotRootless goes by what podman tells its children, since they are root in a user namespace.
func checkNotRootless() error {
	if uid := os.Getenv("_CONTAINERS_ROOTLESS_UID"); uid != "" && uid != "0" {
		return fault.Advise(fault.New(fault.BadEnvironment, "rootless podman cannot plug a link into the host's vRouter"), "run podman as root")
	}
	return nil
}
