// Command opencontrail-monitor looks after a node's running pods. It repairs their
// ports, runs the gc pass, and serves metrics and health. The plugin works without it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/opencontrail/cni/internal/calls"
	"github.com/opencontrail/cni/internal/podprobe"
)

var version = "dev"

const usage = `opencontrail-monitor repairs running pods' ports, removes stale ones, and serves
/metrics, /healthz and /readyz. Run it as root, on the host's network.

Flags:
  --config FILE      the CNI config; by default every one of ours in --conf-dir
  --conf-dir DIR     where the runtime reads configs (default: as its own config says, or /etc/cni/net.d)
  --bin-dir DIR      where the runtime looks for programs (default: as its own config says, or where they were installed)
  --listen ADDRESS   where to serve (default 127.0.0.1:9746)
  --interval TIME    how often each port is looked at (default 45s)
  --per-pod-metrics  also serve each pod's packets, bytes and errors: six series for each interface
  --version

opencontrail-monitor probe is for the pods of helm test and kubectl opencontrail test,
and has its own --help.
`

type options struct {
	config, confDir, binDir, listen string
	interval                        time.Duration
	perPodMetrics, version          bool
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	status := runCommand(ctx, os.Args[1:])
	stop()
	os.Exit(status)
}

func runCommand(ctx context.Context, args []string) (status int) {
	if len(args) > 0 && args[0] == "probe" {
		return podprobe.Run(ctx, args[1:], os.Stdout, os.Stderr)
	}
	o, err := parse(args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		fmt.Print(usage)
	case err != nil:
		fmt.Fprintf(os.Stderr, "opencontrail-monitor: %v\n\n%s", err, usage)
		return 2
	case o.version:
		fmt.Println("opencontrail-monitor", version)
	default:
		if err := run(ctx, o); err != nil {
			fmt.Fprintln(os.Stderr, "opencontrail-monitor:", err)
			return 1
		}
	}
	return 0
}

func parse(args []string) (o options, err error) {
	flags := flag.NewFlagSet("opencontrail-monitor", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringVar(&o.config, "config", "", "")
	flags.StringVar(&o.confDir, "conf-dir", "", "")
	flags.StringVar(&o.binDir, "bin-dir", "", "")
	flags.StringVar(&o.listen, "listen", "127.0.0.1:9746", "")
	flags.DurationVar(&o.interval, "interval", 45*time.Second, "")
	flags.BoolVar(&o.perPodMetrics, "per-pod-metrics", false, "")
	flags.BoolVar(&o.version, "version", false, "")
	switch err := flags.Parse(args); {
	case err != nil:
		return o, err
	case flags.NArg() > 0:
		return o, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case o.interval <= 0:
		return o, fmt.Errorf("--interval %v is not above zero", o.interval)
	}
	return o, nil
}

func run(ctx context.Context, o options) error {
	// Its work is one request after another. More processors only add memory and wake-ups.
	runtime.GOMAXPROCS(1)
	listener, err := net.Listen("tcp", o.listen)
	if err != nil {
		return fmt.Errorf("%w; choose another --listen, or stop the monitor that already runs", err)
	}
	m := newMonitor(o, slog.New(slog.NewTextHandler(os.Stderr, nil)))
	if err := calls.Listen(m.noteCall, m.noteWait); err != nil {
		m.log.Error("the plugin's calls will not be counted", "error", err)
	}
	m.log.Info("started", "version", version, "listen", listener.Addr().String(), "interval", o.interval)

	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.metrics.registry, promhttp.HandlerOpts{DisableCompression: true}))
	mux.Handle("GET /healthz", probe(m.checkHealth))
	mux.Handle("GET /readyz", probe(m.checkReady))
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: time.Minute}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go m.every(ctx, &m.repairing, m.repairPass)
	go m.every(ctx, &m.cleaning, m.cleanPass)
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
