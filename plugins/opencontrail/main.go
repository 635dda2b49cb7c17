// Go would read the list of mounts at each start, to find a CPU limit. That list grows with the pods.
//go:debug containermaxprocs=0
//go:debug updatemaxprocs=0

// Command opencontrail is the CNI plugin for OpenContrail. A container runtime
// runs it with CNI_COMMAND set, and podman 5 runs it as a netavark plugin. Run by
// hand, it is the node's diagnostic tool.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"time"

	cniversion "github.com/containernetworking/cni/pkg/version"

	"github.com/opencontrail/cni/internal/calls"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/poll"
)

// version is set by the linker.
var version = "unreleased"

type verb struct {
	run          func(context.Context, *call) error
	since        string // the first CNI version that has it
	forContainer bool
}

// The verbs are dispatched here rather than by the CNI library's skel, which
// reads stdin without a limit and checks CNI_NETNS only after the verb has run.
var verbs = map[string]verb{
	"ADD":    {add, "0.1.0", true},
	"DEL":    {del, "0.1.0", true},
	"CHECK":  {check, "0.4.0", true},
	"GC":     {collect, "1.1.0", false},
	"STATUS": {status, "1.1.0", false},
}

func main() {
	if len(os.Args) > 1 && netavarkCommands[os.Args[1]] != nil {
		os.Exit(runNetavark(os.Args[1], os.Args[2:]))
	}
	command := os.Getenv("CNI_COMMAND")
	if command == "" {
		os.Exit(runCommand(os.Args[1:], os.Stdout, os.Stderr))
	}
	c := &call{command: command, cniVersion: cniversion.Current()}
	if err := c.reported(serve); err != nil {
		_ = json.NewEncoder(os.Stdout).Encode(struct {
			CNIVersion string     `json:"cniVersion"`
			Code       fault.Code `json:"code"`
			Message    string     `json:"msg"`
		}{c.cniVersion, fault.CodeOf(err), fault.Message(err)})
		os.Exit(1)
	}
}

// reported serves a call, tells the monitor how it ended, and completes its log.
func (c *call) reported(serve func(*call) error) error {
	start := time.Now()
	err := serve(c)
	ended := calls.Call{Verb: c.command, Took: time.Since(start), Container: c.request.Key.ContainerID}
	if err != nil {
		ended.Code, ended.Error = fault.CodeOf(err), fault.Message(err)
	}
	calls.Report(ended)
	if c.flushLog != nil {
		c.flushLog()
	}
	return err
}

func serve(c *call) error {
	if c.command == "VERSION" {
		return printVersions(c)
	}
	verb, ok := verbs[c.command]
	if !ok {
		return fault.New(fault.BadEnvironment, "CNI_COMMAND %.40q is not ADD, DEL, CHECK, GC, STATUS or VERSION", c.command)
	}
	if err := c.read(verb); err != nil {
		return err
	}
	return c.run(verb.run)
}

// run does an opened call's work under its deadline, and logs how it ended.
func (c *call) run(work func(context.Context, *call) error) error {
	ctx, cancel := poll.WithTimeout(context.Background(), c.node.Config.Timeout)
	defer cancel()
	if c.command == "ADD" { // the other verbs give up within seconds
		ctx = poll.WithListener(ctx, c.reportWait)
	}
	start := time.Now()
	if err := c.node.Migrate(ctx); err != nil { // on a full disk, a DEL still finds its port by the link
		c.node.Log.Warn("could not migrate what an earlier release stored", "error", err)
	}
	if err := work(ctx, c); err != nil {
		if pod := c.request.Pod; pod.Namespace != "" && pod.Name != "" {
			err = fmt.Errorf("pod %.320s: %w", pod, err)
		}
		c.node.Log.Error("failed", "code", fault.CodeOf(err), "error", fault.Message(err), "took", time.Since(start))
		return err
	}
	c.node.Log.Log(ctx, c.routineLevel(), "done", "took", time.Since(start))
	return nil
}

// reportWait tells the log and the monitor, whose own log is the one that kubectl shows.
func (c *call) reportWait(reason error) {
	text := fault.Message(reason)
	c.node.Log.Info("waiting", "reason", text)
	calls.ReportWait(calls.Wait{Verb: c.command, Pod: c.request.Pod.String(), Container: c.request.Key.ContainerID, Reason: text})
}
