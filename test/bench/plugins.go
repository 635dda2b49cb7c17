package main

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"time"

	"github.com/opencontrail/cni/test/bench/firstpacket"
	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// Every list of results has the plugins in this order.
const (
	ours = iota
	ptp
	peerPlugin
)

var ptpGateway = netip.MustParseAddr("10.200.0.1")

type plugin struct {
	name, binary string
}

type bench struct {
	node    *testbed.Node
	plugins []plugin
	serial  int
}

func newBench(node *testbed.Node, peer string) (*bench, error) {
	b := &bench{node: node, plugins: []plugin{{"opencontrail", node.Plugin()}, {"ptp + static", node.Tool(testbed.PTP)}}}
	if peer == "" {
		return b, nil
	}
	// A copy, so that every binary starts from the same file system.
	data, err := os.ReadFile(peer)
	if err != nil {
		return nil, err
	}
	copied := filepath.Join(testbed.BinDir, "peer")
	b.plugins = append(b.plugins, plugin{filepath.Base(peer), copied})
	return b, errors.Join(os.WriteFile(copied, data, 0o755), node.WriteConfig("10-contrail.conf", testbed.FlatConfig))
}

func (b *bench) names() []string {
	var names []string
	for _, p := range b.plugins {
		names = append(names, p.name)
	}
	return names
}

// inTurn visits every plugin once per round, starting with another each time.
func (b *bench) inTurn(rounds, plugins int, visit func(which int) error) error {
	for round := range rounds {
		for i := range plugins {
			which := (round + i) % plugins
			if err := visit(which); err != nil {
				return fmt.Errorf("%s: %w", b.plugins[which].name, err)
			}
		}
	}
	return nil
}

// pod is a sandbox with its calls prepared, so that timing covers only the process.
type pod struct {
	*testbed.Sandbox
	add, del *testbed.Call
}

// newPod makes a pod that the manager has planned and not yet published.
func (b *bench) newPod(which int) (*pod, error) {
	b.serial++
	planned, err := b.node.Sim.PlanPod(contrailsim.Pod{Name: fmt.Sprint("pod-", b.serial)})
	if err != nil {
		return nil, err
	}
	sandbox, err := b.node.NewSandbox(planned)
	if err != nil {
		return nil, err
	}
	config := b.config(which)
	p := &pod{sandbox, b.node.Call("ADD", sandbox), b.node.Call("DEL", sandbox)}
	for _, call := range []*testbed.Call{p.add, p.del} {
		call.Binary, call.Config = b.plugins[which].binary, config
	}
	return p, nil
}

// config is for the next pod.
func (b *bench) config(which int) testbed.Config {
	switch {
	case which == ptp:
		b.serial++
		return fmt.Appendf(nil, `{"cniVersion": "0.3.1", "name": "ptp", "type": "ptp", "mtu": 1500, "ipam": {"type": "static",
			"addresses": [{"address": "10.200.%d.%d/16", "gateway": "10.200.0.1"}], "routes": [{"dst": "0.0.0.0/0"}]}}`,
			1+b.serial/250%250, 1+b.serial%250)
	case *noDatapath:
		return testbed.FlatConfig.With("gateway-wait", "off")
	}
	return testbed.FlatConfig
}

// readyPods makes pods whose config has reached the agent.
func (b *bench) readyPods(which, count int) ([]*pod, error) {
	pods := make([]*pod, count)
	for i := range pods {
		var err error
		if pods[i], err = b.newPod(which); err != nil {
			return nil, err
		}
		if err := b.node.Sim.PublishPod(pods[i].Pod.UID); err != nil {
			return nil, err
		}
	}
	return pods, nil
}

// verify keeps a plugin from winning by not doing the work.
func verify(which int, p *pod) error {
	if *noDatapath {
		return nil
	}
	gateway := p.Gateways()[0]
	if which == ptp {
		gateway = ptpGateway
	}
	return p.PingUntilAnswered(gateway, 5*time.Second) // a peer may return before its port works
}

// discard removes deleted pods. The kernel frees a namespace in the background,
// which would be charged to whichever call came next.
func (b *bench) discard(pods ...*pod) error {
	err := firstpacket.AtOnce(pods, func(p *pod) error {
		b.node.Sim.RemovePod(p.Pod.UID)
		return p.Destroy()
	})
	time.Sleep(60*time.Millisecond + time.Duration(len(pods))*5*time.Millisecond)
	return err
}

func timed(call *testbed.Call) (float64, error) {
	start := time.Now()
	_, err := call.Run()
	return milliseconds(time.Since(start)), err
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func (p *pod) attach() error {
	_, err := p.add.Run()
	return err
}

func (p *pod) detach() error {
	_, err := p.del.Run()
	return err
}
