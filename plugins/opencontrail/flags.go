package main

import (
	"errors"
	"flag"
	"fmt"
	"io"

	"github.com/opencontrail/cni/internal/diagnose"
	"github.com/opencontrail/cni/internal/flows"
	"github.com/opencontrail/cni/internal/trace"
)

func parseCommand(args []string) (o diagnose.Options, err error) {
	switch {
	case len(args) == 0:
		return o, errors.New("neither a command nor CNI_COMMAND is given")
	case args[0] == "help" || args[0] == "--help" || args[0] == "-h":
		return o, flag.ErrHelp
	case commands[args[0]] == nil && args[0] != "flows":
		return o, fmt.Errorf("there is no command %q", args[0])
	}
	flags := flagsOf(args[0], &o)
	var words []string
	for err = flags.Parse(args[1:]); err == nil && flags.NArg() > 0; err = flags.Parse(flags.Args()[1:]) {
		words = append(words, flags.Arg(0))
	}
	switch {
	case err != nil:
		return o, err
	case o.Limit < 0:
		return o, fmt.Errorf("--limit %d is below zero", o.Limit)
	case args[0] == "trace":
		return o, parseEnds(words, &o.Trace)
	case (args[0] == "doctor" || args[0] == "flows") && len(words) > 0:
		o.Pod, words = words[0], words[1:]
	}
	if len(words) > 0 {
		return o, fmt.Errorf("unexpected argument %q", words[0])
	}
	return o, nil
}

func flagsOf(command string, o *diagnose.Options) *flag.FlagSet {
	flags := flag.NewFlagSet(command, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringVar(&o.Config, "config", "", "")
	flags.StringVar(&o.ConfDir, "conf-dir", "", "")
	flags.BoolVar(&o.JSON, "json", false, "")
	switch command {
	case "doctor":
		flags.StringVar(&o.BinDir, "bin-dir", "", "")
		flags.StringVar(&o.Bundle, "bundle", "", "")
		flags.StringVar(&o.UID, "uid", "", "")
	case "trace":
		flags.BoolVar(&o.Trace.UDP, "udp", false, "")
		flags.BoolVar(&o.Trace.Service, "service", false, "")
		flags.StringVar(&o.Trace.Backend, "backend", "", "")
	case "flows":
		flags.BoolVar(&o.Dropped, "dropped", false, "")
		flags.BoolVar(&o.Follow, "follow", false, "")
		flags.BoolVar(&o.UntilEOF, "until-eof", false, "")
		flags.IntVar(&o.Limit, "limit", flows.DefaultLimit, "")
	case "gc", "repair":
		flags.BoolVar(&o.DryRun, "dry-run", false, "")
	}
	return flags
}

func parseEnds(words []string, request *trace.Request) (err error) {
	if len(words) != 2 {
		return errors.New("trace takes a pod and a destination, as in: opencontrail trace demo/client 10.96.0.80:80")
	}
	if request.Source, err = trace.ParseEnd(words[0]); err != nil {
		return err
	}
	request.Destination, err = trace.ParseEnd(words[1])
	return err
}
