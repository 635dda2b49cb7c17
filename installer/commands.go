package main

import (
	"fmt"
	"strings"

	"github.com/opencontrail/cni/installer/internal/install"
	"github.com/opencontrail/cni/installer/internal/node"
	"github.com/opencontrail/cni/installer/internal/uninstall"
	"github.com/opencontrail/cni/internal/preflight"
)

type installCmd struct {
	runFlags
	Setup install.Setup `embed:""`
}

func (*installCmd) Help() string {
	return "Binaries are written first and the config last, each in one atomic step, and only if it differs. " +
		"A config that could not run is refused. With --apiserver the config suits every Contrail release; without it, 4.0 and later."
}

func (c *installCmd) Run() error { return c.run(&c.Setup) }

type uninstallCmd struct {
	runFlags
	Request uninstall.Request `embed:""`
}

func (*uninstallCmd) Help() string {
	return "Cached tokens and the config go first. Loopback, portmap, the CNI release's other plugins, logs and the state folder stay. " +
		"With --watch it waits for attached pods to leave instead of failing."
}

func (c *uninstallCmd) Run() error {
	c.Request.Bare = !c.Watch && c.Request.Node.ConfName == node.UsualConfName
	return c.run(&c.Request)
}

type verifyCmd struct {
	Absent     bool          `help:"Check that uninstall, rather than install, has nothing left to do."`
	StatusFile string        `placeholder:"FILE" help:"Only report what the --watch that writes this file has found."`
	Setup      install.Setup `embed:""`
}

func (*verifyCmd) Help() string {
	return "It writes and downloads nothing, and does not ask Contrail anything. The DaemonSet uses it as its readiness probe."
}

func (c *verifyCmd) Run() error {
	c.Setup.ForVerify()
	var j job = &c.Setup
	state := "installed"
	if c.Absent {
		j = &uninstall.Request{Node: c.Setup.Node}
		state = "uninstalled"
	}
	var err error
	if c.StatusFile != "" {
		err = preflight.Err(preflight.ReadStatus(c.StatusFile))
	} else {
		err = verify(j, state)
	}
	if err == nil {
		fmt.Println(state)
	}
	return err
}

func verify(j job, state string) error {
	n, err := j.Open()
	if err != nil {
		return err
	}
	p, err := j.Plan(n)
	if err != nil {
		return err
	}
	warn(p.Warnings...)
	if len(p.Changes) == 0 {
		return preflight.Err(j.Check(n))
	}
	var todo strings.Builder
	for _, change := range p.Changes {
		fmt.Fprintf(&todo, "\n%s", change)
	}
	return fmt.Errorf("not %s; still to do:%s", state, todo.String())
}
