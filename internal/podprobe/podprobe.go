// Package podprobe checks a pod's network from inside the pod, with no privileges.
// helm test and kubectl opencontrail test run it as opencontrail-monitor probe.
package podprobe

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/netip"
	"time"

	"github.com/opencontrail/cni/internal/podprobe/protocol"
	"github.com/opencontrail/cni/internal/terminal"
)

const usage = `opencontrail-monitor probe [--json] COMMAND is for the pods of helm test and
kubectl opencontrail test. It exits 0 only if the probe has passed.

Commands:
  serve NAME                  answer as NAME on TCP and UDP port 8080, until a signal
  gateway                     ping the gateway of each default route
  connect ADDRESS:PORT NAME   make one TCP connection, which NAME must answer
  datagram ADDRESS:PORT NAME  send NAME the largest packet that the route to it allows
  resolve HOST ADDRESS        look HOST up in DNS, which must give ADDRESS
`

const (
	gatewayWait = 10 * time.Second
	// answerWait lets TCP send its SYN twice, and is half of what a stale ARP entry lasts.
	answerWait = 3 * time.Second
	lookupWait = 10 * time.Second
)

type probe func(context.Context) protocol.Result

// Run runs the command, and returns its exit status.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	flags := flag.NewFlagSet("probe", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	asJSON := flags.Bool("json", false, "")
	var run probe
	err := flags.Parse(args)
	if err == nil {
		run, err = parse(flags.Args())
	}
	if errors.Is(err, flag.ErrHelp) {
		fmt.Fprint(stdout, usage)
		return 0
	}
	if err != nil {
		fmt.Fprintf(stderr, "opencontrail-monitor probe: %v\n\n%s", err, usage)
		return 2
	}

	result := run(ctx)
	switch {
	case *asJSON:
		terminal.PrintJSON(stdout, result)
	case result.Outcome == protocol.Passed:
		terminal.PrintLine(stdout, "ok: %s", result.Detail)
	default:
		terminal.PrintLine(stderr, "FAIL: %s", result.Detail)
	}
	if result.Outcome != protocol.Passed {
		return 1
	}
	return 0
}

func parse(args []string) (probe, error) {
	is := func(command string, arguments int) bool { return len(args) == 1+arguments && args[0] == command }
	switch {
	case is("serve", 1):
		return func(ctx context.Context) protocol.Result { return serve(ctx, args[1]) }, nil
	case is("gateway", 0):
		return func(ctx context.Context) protocol.Result { return pingGateways(ctx, gatewayWait) }, nil
	case is("connect", 2):
		to, err := parseAddrPort(args[1])
		return func(ctx context.Context) protocol.Result { return connect(ctx, to, args[2]) }, err
	case is("datagram", 2):
		to, err := parseAddrPort(args[1])
		return func(context.Context) protocol.Result { return sendFullSize(to, args[2]) }, err
	case is("resolve", 2):
		want, err := netip.ParseAddr(args[2])
		return func(ctx context.Context) protocol.Result { return resolve(ctx, args[1], want) }, err
	}
	return nil, fmt.Errorf("%q is not a command with its arguments", args)
}

func parseAddrPort(text string) (netip.AddrPort, error) {
	to, err := netip.ParseAddrPort(text)
	if err != nil {
		return to, fmt.Errorf("%q is not an ADDRESS:PORT: %w", text, err)
	}
	return to, nil
}

func passed(format string, args ...any) protocol.Result {
	return protocol.Result{Outcome: protocol.Passed, Detail: fmt.Sprintf(format, args...)}
}

func blocked(format string, args ...any) protocol.Result {
	return protocol.Result{Outcome: protocol.Blocked, Detail: fmt.Sprintf(format, args...)}
}

func failed(format string, args ...any) protocol.Result {
	return protocol.Result{Outcome: protocol.Failed, Detail: fmt.Sprintf(format, args...)}
}
