// Package program finds a node's CNI plugins as a runtime does, and asks them what they support.
//
// A root is the folder where the node's / is seen. Every other path is the node's own.
package program

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/opencontrail/cni/internal/nodefs"
)

// answerTime bounds a program that hangs.
const answerTime = 10 * time.Second

// What can be wrong with a program. Each completes the sentence "PATH is ...".
var (
	ErrMissing       = errors.New("missing")
	ErrLoop          = errors.New("a loop of symlinks")
	ErrNotExecutable = errors.New("not executable")
	ErrNotWhole      = errors.New("not a whole program")
)

// ErrCannotRunHere is no sign of damage: our image has no libc and no shell, whereas the node has.
var ErrCannotRunHere = errors.New("it needs a libc or a shell that is not here")

// Find returns the program that a runtime would run: the first regular file of that name, or "".
func Find(root string, dirs []string, name string) string {
	for _, dir := range dirs {
		path := filepath.Join(dir, name)
		if info, err := nodefs.Root(root).Stat(path); err == nil && info.Mode().IsRegular() {
			return path
		}
	}
	return ""
}

// Versions asks a plugin which CNI versions it supports. Its errors leave the path to the caller.
// An answer is remembered for as long as the file stays the same.
func Versions(ctx context.Context, root, path string) ([]string, error) {
	out, err := ask(ctx, nodefs.Root(root), path, "")
	if err != nil {
		return nil, err
	}
	var reply struct{ SupportedVersions []string }
	if json.Unmarshal(out, &reply) != nil || len(reply.SupportedVersions) == 0 {
		return nil, errors.New("fails to answer VERSION: it lists no CNI version")
	}
	return reply.SupportedVersions, nil
}

// Release returns the version of a build of this plugin, or "" for any other program.
func Release(ctx context.Context, root, path string) (string, error) {
	out, err := ask(ctx, nodefs.Root(root), path, "--version")
	if _, refused := errors.AsType[*exec.ExitError](err); refused {
		return "", nil
	}
	if release, ours := strings.CutPrefix(strings.TrimSpace(string(out)), "opencontrail "); ours {
		return release, nil
	}
	return "", err
}

// ask runs a program with a flag or, for "", with CNI's VERSION.
func ask(ctx context.Context, node nodefs.Root, path, flag string) ([]byte, error) {
	info, err := node.Stat(path)
	switch {
	case errors.Is(err, syscall.ELOOP):
		return nil, ErrLoop
	case errors.Is(err, fs.ErrNotExist):
		return nil, ErrMissing
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, ErrNotWhole
	case info.Mode()&0o111 == 0:
		return nil, ErrNotExecutable
	}
	q := question{node, path, flag}
	if known, ok := recall(q, info); ok {
		return known.out, known.err
	}
	out, err := q.run(ctx, info.Size())
	// Any other failure is not remembered, since it may be a passing one, such as a shortage of memory.
	if err == nil || errors.Is(err, ErrNotWhole) || errors.Is(err, ErrCannotRunHere) {
		remember(q, info, out, err)
	}
	return out, err
}

type question struct {
	node       nodefs.Root
	path, flag string
}

func (q question) run(ctx context.Context, size int64) ([]byte, error) {
	file, err := q.node.Open(q.path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if !IsWhole(file, size) {
		return nil, ErrNotWhole
	}
	resolved, err := filepath.Abs(file.Name()) // a bare name would be looked up in PATH
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	cmd := exec.CommandContext(ctx, resolved)
	cmd.Args[0] = q.path // k3s has one program for all plugins, which goes by the link's name
	cmd.WaitDelay = time.Second
	if q.flag != "" {
		cmd.Args, cmd.Env = append(cmd.Args, q.flag), []string{}
	} else {
		// Old plugins insist on every variable, even for VERSION.
		cmd.Env = []string{"CNI_COMMAND=VERSION", "CNI_CONTAINERID=none", "CNI_NETNS=none", "CNI_IFNAME=lo", "CNI_PATH=none"}
		cmd.Stdin = strings.NewReader(`{"cniVersion":"0.3.1"}`)
	}
	out, err := cmd.Output()
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return out, nil
	case ctx.Err() != nil:
		return nil, fmt.Errorf("fails to answer VERSION in time: %w", ctx.Err())
	case exited:
		return nil, fmt.Errorf("fails to answer VERSION: %w, saying %.200q", err, append(out, exit.Stderr...))
	case errors.Is(err, fs.ErrNotExist): // the file is there, so what is missing is its interpreter
		if needed := interpreterOf(file); q.node.IsWhole() && !q.node.Exists(needed) {
			return nil, fmt.Errorf("it needs %.100q, which the node lacks", needed)
		}
		return nil, ErrCannotRunHere
	}
	return nil, fmt.Errorf("fails to answer VERSION: %w", err)
}
