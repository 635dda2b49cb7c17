package main

import (
	"bufio"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/opencontrail/cni/internal/nodestatus"
	"github.com/opencontrail/cni/internal/terminal"
	"github.com/opencontrail/cni/kubectl/internal/standin"
)

const (
	// execTime stands for a runtime that starts a process in a container.
	execTime = 200 * time.Millisecond
	timeout  = 5 * time.Second
)

type statusCase struct {
	title         string
	nodes, silent int

	cluster    *cluster
	rows, ends []float64 // in seconds: until each node that answers has its row, and until the end
}

func benchStatus(binary string) error {
	cases := []*statusCase{
		{title: "1 node", nodes: 1},
		{title: "500 nodes", nodes: 500},
		{title: "500 nodes, 1 silent", nodes: 500, silent: 1},
		{title: "500 nodes, 100 silent", nodes: 500, silent: 100},
	}
	for _, c := range cases {
		var err error
		if c.cluster, err = startCluster(binary, c.nodes, answerStatus); err != nil {
			return err
		}
		defer c.cluster.Close()
		for i := range c.silent {
			c.cluster.Silence(standin.NodeName(100 + i)) // by name, these are asked first
		}
	}
	for range rounds {
		for _, c := range cases {
			if err := c.measure(); err != nil {
				return fmt.Errorf("status of %s: %w", c.title, err)
			}
		}
	}
	fmt.Printf("\nkubectl opencontrail status --timeout %s, where a node takes %s. The stand-in API shares the cores. Median and range of %d rounds.\n\n",
		timeout, execTime, rounds)
	fmt.Println("| | Seconds until the answers are printed | ÷ 1 node | ÷ 500 nodes | Seconds until it ends |\n|---|--:|--:|--:|--:|")
	for _, c := range cases {
		fmt.Printf("| %s | %s | %s | %s | %s |\n", c.title, spread("%.2f", c.rows),
			spread("%.1f", ratios(c.rows, cases[0].rows)), spread("%.2f", ratios(c.rows, cases[1].rows)), spread("%.2f", c.ends))
	}
	return nil
}

func answerStatus(_ context.Context, p standin.Process) int {
	time.Sleep(execTime)
	terminal.PrintJSON(p.Stdout, nodestatus.Status{Version: "v1.2.3", Agent: "2008 or later", ControlNode: "192.0.2.10", Ports: 110})
	return 0
}

func (c *statusCase) measure() error {
	cmd := c.cluster.command("status", "--timeout", timeout.String())
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return err
	}
	var answered, silent int
	var lastRow time.Duration
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if strings.HasSuffix(lines.Text(), " ok") {
			answered++
			lastRow = time.Since(start)
		} else if strings.Contains(lines.Text(), "no answer") {
			silent++
		}
	}
	err = cmd.Wait()
	if answered != c.nodes-c.silent || silent != c.silent || (err != nil) != (c.silent > 0) {
		return fmt.Errorf("%d nodes answered and %d did not, and it ended with %s", answered, silent, cmd.ProcessState)
	}
	c.rows = append(c.rows, lastRow.Seconds())
	c.ends = append(c.ends, time.Since(start).Seconds())
	return nil
}
