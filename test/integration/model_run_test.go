package integration

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/containernetworking/cni/pkg/types"

	"github.com/opencontrail/cni/test/testbed"
)

// run starts the calls in order, so that they overlap, and then judges each.
func (m *model) run(calls ...*modelCall) {
	started := time.Now()
	var processes []*testbed.Process
	for _, c := range calls {
		processes = append(processes, m.start(c))
	}
	for _, p := range processes {
		<-p.Done()
	}
	if len(calls) == 1 && !m.agentDown {
		m.took[calls[0].Verb] = time.Since(started)
	}
	if slices.ContainsFunc(calls, func(c *modelCall) bool { return c.hurried }) {
		m.node.AwaitAbandoned(m.t)
	}
	for i, c := range calls {
		result, err := processes[i].Wait()
		m.judge(c, err)
		c.then(result)
	}
}

// overtake starts slow, and keeps its config from it until fast is done.
func (m *model) overtake(slow, fast *modelCall) {
	var output bytes.Buffer
	cmd := slow.Command()
	cmd.Stdin, cmd.Stdout = nil, &output
	stdin, err := cmd.StdinPipe()
	testbed.Must(m.t, err)
	testbed.Must(m.t, cmd.Start())
	m.calls++
	m.note("%s stalls", slow.what)
	m.run(fast)
	_, err = stdin.Write(slow.Config)
	testbed.Must(m.t, errors.Join(err, stdin.Close()))
	if err = cmd.Wait(); err != nil {
		var failure types.Error
		testbed.Must(m.t, json.Unmarshal(output.Bytes(), &failure))
		err = &failure
	}
	m.judge(slow, err)
}

// kill ends a call at a random moment, more often an early one: most of a call's
// changes precede its long waits. The runtime counts the call as failed even if it was done.
func (m *model) kill(c *modelCall) {
	p := m.start(c)
	fraction := m.rand.Float64()
	after := time.Duration(fraction * fraction * float64(m.took[c.Verb]))
	select {
	case <-time.After(after):
	case <-p.Done():
	}
	killed := p.Kill()
	m.node.AwaitAbandoned(m.t)
	if killed {
		m.kills++
		m.note("%s killed after %s", c.what, after.Round(time.Microsecond))
		return
	}
	_, err := p.Wait()
	m.judge(c, err)
}

func (m *model) start(c *modelCall) *testbed.Process {
	p, err := c.Start()
	testbed.Must(m.t, err)
	m.calls++
	return p
}

func (m *model) judge(c *modelCall, err error) {
	outcome := codeSuccess
	if cniErr, ok := errors.AsType[*types.Error](err); ok {
		outcome = cniErr.Code
	} else if err != nil {
		m.t.Fatalf("%s: %v", c.what, err)
	}
	m.note("%s -> %d", c.what, outcome)
	if !slices.Contains(c.allowed, outcome) {
		m.t.Fatalf("%s ended with code %d (%v), and the model allows %v", c.what, outcome, err, c.allowed)
	}
}
