package main

import (
	"fmt"
	"strings"
)

type verifyCmd struct {
	Absent bool `help:"Check that uninstall, rather than install, has nothing left to do."`
	setup
}

func (*verifyCmd) Help() string {
	return "It writes and downloads nothing, and does not ask Contrail anything. The DaemonSet uses it as its readiness probe."
}

func (c *verifyCmd) Run() error {
	c.Sources.offline = true
	state, makePlan := "installed", c.plan
	if c.Absent {
		state, makePlan = "uninstalled", (&uninstallCmd{Node: c.Node}).plan
	}
	n, err := c.Node.open()
	if err != nil {
		return err
	}
	p, err := makePlan(n)
	if err != nil {
		return err
	}
	warn(p.warnings...)
	if len(p.changes) == 0 {
		fmt.Println(state)
		return nil
	}
	var todo strings.Builder
	for _, change := range p.changes {
		fmt.Fprintf(&todo, "\n%s", change)
	}
	return fmt.Errorf("not %s; still to do:%s", state, todo.String())
}
