package main

import (
	"context"
	"os/exec"
	"slices"
	"time"
)

// command names the root both in a flag and in a variable, so that no single bug lets
// a test loose on the real root.
func (n *testNode) command(args ...string) *exec.Cmd {
	if slices.Contains([]string{"install", "verify", "uninstall"}, args[0]) {
		args = slices.Concat(args[:1], []string{"--root=" + n.root}, args[1:])
	}
	// An installer that should have stopped fails its test, not the whole run.
	ctx, cancel := context.WithTimeout(n.Context(), 3*time.Minute)
	n.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, installerBinary, args...)
	cmd.Env = []string{"OPENCONTRAIL_ROOT=" + n.root}
	return cmd
}

// after runs the installer from a shell that has first run setting.
func (n *testNode) after(setting string, args ...string) *exec.Cmd {
	cmd := n.command(args...)
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", setting + ` && exec "$@"`, "sh"}, cmd.Args...)
	return cmd
}

func (n *testNode) succeeds(cmd *exec.Cmd) string {
	n.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		n.Fatalf("%q: %v\n%s", cmd.Args[1:], err, out)
	}
	return string(out)
}

func (n *testNode) run(args ...string) string {
	n.Helper()
	return n.succeeds(n.command(args...))
}

// stdout leaves out the warnings.
func (n *testNode) stdout(args ...string) string {
	n.Helper()
	out, err := n.command(args...).Output()
	n.must(err)
	return string(out)
}

// fails checks that cmd says why it fails, and changes no file.
func (n *testNode) fails(cmd *exec.Cmd, why string) string {
	n.Helper()
	before := n.read(manifestPath)
	out := n.failsToWrite(cmd, why)
	n.holds(manifestPath, before)
	return out
}

// failsToWrite is fails for a run that has listed in the manifest what it was about to write.
func (n *testNode) failsToWrite(cmd *exec.Cmd, why string) string {
	n.Helper()
	before := n.files()
	out, err := cmd.CombinedOutput()
	if err == nil {
		n.Fatalf("%q succeeded:\n%s", cmd.Args[1:], out)
	}
	says(n.T, string(out), program+": error:", why)
	after := n.files()
	delete(before, manifestPath)
	delete(after, manifestPath)
	same(n.T, before, after)
	return string(out)
}

func (n *testNode) refuses(why string, args ...string) string {
	n.Helper()
	return n.fails(n.command(args...), why)
}

// isRed is for a run that may change files, and then finds that pods do not get them.
func (n *testNode) isRed(why string, args ...string) string {
	n.Helper()
	out, err := n.command(args...).CombinedOutput()
	if err == nil {
		n.Fatalf("%q succeeded:\n%s", args, out)
	}
	inOrder(n.T, string(out), program+": error:", why)
	return string(out)
}
