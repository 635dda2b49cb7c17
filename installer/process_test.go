package main

import (
	"bytes"
	"os/exec"
	"strings"
	"sync"
	"time"
)

// process is an installer that runs in the background.
type process struct {
	*exec.Cmd
	mu  sync.Mutex
	out bytes.Buffer
}

func (p *process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.out.Write(data)
}

func (p *process) output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.out.String()
}

func (n *testNode) start(args ...string) *process {
	n.Helper()
	p := &process{Cmd: n.command(args...)}
	p.Stdout, p.Stderr = p, p
	n.must(p.Start())
	n.Cleanup(func() {
		_ = p.Process.Kill()
		_ = p.Wait()
		if n.Failed() {
			n.Logf("%q said:\n%s", args, p.output())
		}
	})
	return p
}

func (n *testNode) await(what string, done func() bool) {
	n.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			n.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (n *testNode) awaitOutput(p *process, text string) {
	n.Helper()
	n.await(text, func() bool { return strings.Contains(p.output(), text) })
}

func (n *testNode) awaitSuccess(args ...string) {
	n.Helper()
	n.await(strings.Join(args, " "), func() bool { return n.command(args...).Run() == nil })
}

func (n *testNode) awaitRed(why string, args ...string) {
	n.Helper()
	n.await(why, func() bool {
		out, err := n.command(args...).CombinedOutput()
		return err != nil && strings.Contains(string(out), why)
	})
}
