package testbed

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/containernetworking/cni/pkg/types"
	types100 "github.com/containernetworking/cni/pkg/types/100"
	"github.com/containernetworking/cni/pkg/types/create"
)

// Call is one run of a plugin, with its environment and stdin spelled out.
// Change any field before Run or Start. Empty variables are left unset.
type Call struct {
	Binary      string
	Verb        string
	ContainerID string
	Netns       string
	IfName      string
	Args        string
	Path        string
	Env         []string // more variables, as NAME=value
	Config      Config
}

// Call prepares a call of the installed plugin for a sandbox's eth0, with the
// node's Config. The sandbox is nil for GC, STATUS and VERSION.
func (n *Node) Call(verb string, s *Sandbox) *Call {
	c := &Call{Binary: n.Plugin(), Verb: verb, Path: strings.Join(n.cniPath(), ":"), Config: n.Config}
	if s != nil {
		c.ContainerID = s.ContainerID
		c.Netns = s.Netns
		c.IfName = "eth0"
		c.Args = s.Args()
	}
	return c
}

// Add runs ADD for the sandbox.
func (n *Node) Add(s *Sandbox) (*types100.Result, error) { return n.Call("ADD", s).Run() }

// Del runs DEL for the sandbox.
func (n *Node) Del(s *Sandbox) error {
	_, err := n.Call("DEL", s).Run()
	return err
}

// Check runs CHECK for the sandbox, with the result of its ADD as prevResult.
func (n *Node) Check(s *Sandbox, added *types100.Result) error {
	_, err := n.Call("CHECK", s).After(added).Run()
	return err
}

// GC runs GC, naming the eth0 of each live sandbox as a valid attachment.
func (n *Node) GC(live ...*Sandbox) error {
	valid := []types.GCAttachment{}
	for _, s := range live {
		valid = append(valid, types.GCAttachment{ContainerID: s.ContainerID, IfName: "eth0"})
	}
	call := n.Call("GC", nil)
	call.Config = call.Config.Patch(string(marshal(object{"cni.dev/valid-attachments": marshal(valid)})))
	_, err := call.Run()
	return err
}

// After sets prevResult, in the config's CNI version.
func (c *Call) After(previous *types100.Result) *Call {
	var version string
	errVersion := json.Unmarshal(members(c.Config)["cniVersion"], &version)
	converted, err := previous.GetAsVersion(version)
	if err := errors.Join(errVersion, err); err != nil {
		panic(fmt.Sprintf("prevResult: %v", err))
	}
	c.Config = c.Config.Set("prevResult", nil).Set("prevResult", converted)
	return c
}

// Run starts the call and waits for it.
func (c *Call) Run() (*types100.Result, error) {
	p, err := c.Start()
	if err != nil {
		return nil, err
	}
	return p.Wait()
}

// Command returns the call as a command, for a caller that runs it itself.
func (c *Call) Command() *exec.Cmd {
	cmd := exec.Command(c.Binary)
	cmd.Env = []string{}
	for name, value := range map[string]string{
		"CNI_COMMAND": c.Verb, "CNI_CONTAINERID": c.ContainerID, "CNI_NETNS": c.Netns,
		"CNI_IFNAME": c.IfName, "CNI_ARGS": c.Args, "CNI_PATH": c.Path,
	} {
		if value != "" {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	cmd.Env = append(cmd.Env, c.Env...)
	cmd.Stdin = bytes.NewReader(c.Config)
	return cmd
}

// Process is a running call.
type Process struct {
	// Stdout and Stderr may be read once the process is done.
	Stdout, Stderr bytes.Buffer

	verb string
	cmd  *exec.Cmd
	done chan struct{}
	err  error
}

// Start starts the call.
func (c *Call) Start() (*Process, error) {
	p := &Process{verb: c.Verb, cmd: c.Command(), done: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = &p.Stdout, &p.Stderr
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		p.err = p.cmd.Wait()
		close(p.done)
	}()
	return p, nil
}

// Done is closed when the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Signal sends a signal to the process.
func (p *Process) Signal(signal os.Signal) error { return p.cmd.Process.Signal(signal) }

// Kill ends the process with SIGKILL, and reports whether it was still running.
func (p *Process) Kill() bool {
	_ = p.Signal(os.Kill) // it may have ended already
	<-p.done
	return p.cmd.ProcessState.Sys().(syscall.WaitStatus).Signaled()
}

// Wait returns ADD's result, converted to the newest version, and nil for other
// verbs. The error is a *types.Error if the plugin failed as the spec asks.
func (p *Process) Wait() (*types100.Result, error) {
	<-p.done
	if p.err != nil {
		cniErr := &types.Error{}
		if json.Unmarshal(p.Stdout.Bytes(), cniErr) == nil && cniErr.Code != 0 {
			return nil, cniErr
		}
		return nil, fmt.Errorf("%s: %w, with no CNI error\nstdout: %s\nstderr: %s", p.verb, p.err, &p.Stdout, &p.Stderr)
	}
	if p.verb != "ADD" {
		return nil, nil
	}
	return parseResult(p.Stdout.Bytes())
}

func parseResult(data []byte) (*types100.Result, error) {
	result, err := create.CreateFromBytes(data)
	if err != nil {
		return nil, fmt.Errorf("result %q: %w", data, err)
	}
	return types100.NewResultFromResult(result)
}
