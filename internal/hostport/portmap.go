package hostport

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/containernetworking/cni/pkg/types"
	types040 "github.com/containernetworking/cni/pkg/types/040"

	"github.com/opencontrail/cni/internal/confdir"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/poll"
	"github.com/opencontrail/cni/internal/runtimeconf"
	"github.com/opencontrail/cni/internal/store"
)

// Program is the name of the CNI project's plugin that makes the rules.
const Program = "portmap"

// cniVersion is the one in which portmap is called, whatever the runtime speaks.
const cniVersion = "0.4.0"

// portmap is the path of that program.
type portmap string

// findPortmap looks where the runtime says. A command that a person runs has no CNI_PATH.
func findPortmap() (portmap, error) {
	dirs := filepath.SplitList(os.Getenv("CNI_PATH"))
	if len(dirs) == 0 {
		self, _ := os.Executable()
		found, _ := runtimeconf.OfCaller() // with an error come the usual folders
		dirs = slices.Concat(found.BinDirs, []string{filepath.Dir(self)})
	}
	if path := findIn(dirs, Program); path != "" {
		return portmap(path), nil
	}
	return "", fault.Advise(fault.New(fault.IO, "there is no program %s in %s", Program, strings.Join(dirs, " or ")),
		"run opencontrail-installer install with this node's flags")
}

// findIn returns the path of a program, or "".
func findIn(dirs []string, name string) string {
	for _, dir := range dirs {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(dir) {
			return path
		}
	}
	return ""
}

// config is portmap's input.
type config struct {
	CNIVersion string        `json:"cniVersion"`
	Name       string        `json:"name"`
	Type       string        `json:"type"`
	Backend    store.Backend `json:"backend"`
	MasqAll    bool          `json:"masqAll"`
	confdir.RuleSettings
	RuntimeConfig struct {
		PortMappings []store.Mapping `json:"portMappings"`
	} `json:"runtimeConfig"`
	PrevResult *types040.Result `json:"prevResult,omitempty"`
}

// newConfig has the network's name, by which portmap knows the rules, as a chained one does.
func newConfig(key store.Key, ports store.HostPorts) config {
	c := config{CNIVersion: cniVersion, Name: key.Network, Type: Program, Backend: ports.Backend, MasqAll: true}
	c.RuntimeConfig.PortMappings = ports.Mappings
	return c
}

// call runs portmap as the first process of a PID namespace. So when this process is killed or
// gives up, iptables and nft end too, and make no rule after the DEL that follows.
func (p portmap) call(ctx context.Context, verb string, key store.Key, c config) error {
	input, err := json.Marshal(c)
	if err != nil {
		return err
	}
	cmd := p.command(ctx, verb, key, input)
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID, Pdeathsig: syscall.SIGKILL}
	runtime.LockOSThread() // Pdeathsig follows the thread, and entering a pod's namespace can end one
	defer runtime.UnlockOSThread()
	_, err = output(ctx, cmd)
	return err
}

func (p portmap) command(ctx context.Context, verb string, key store.Key, input []byte) *exec.Cmd {
	cmd := command(ctx, string(p))
	cmd.Args[0] = Program // k3s has one program for all plugins, which goes by that
	cmd.Stdin = bytes.NewReader(input)
	// portmap insists on a CNI_NETNS, and has no use for it.
	cmd.Env = append(cmd.Env, "CNI_COMMAND="+verb, "CNI_CONTAINERID="+key.ContainerID, "CNI_IFNAME="+key.IfName,
		"CNI_NETNS=/none", "CNI_ARGS=", "CNI_PATH="+filepath.Dir(string(p)))
	return cmd
}

func command(ctx context.Context, path string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env = append(os.Environ(), "PATH="+strings.Join(toolDirs(), ":"))
	cmd.WaitDelay = 100 * time.Millisecond
	return cmd
}

// refusal is an error that portmap itself has reported.
type refusal struct{ message string }

func (r refusal) Error() string { return fmt.Sprintf("%.600s", oneLine(r.message)) }

func output(ctx context.Context, cmd *exec.Cmd) (string, error) {
	defer poll.Waiting(ctx, fmt.Errorf("%s has not finished, as when another program holds the lock of iptables", cmd.Path))()
	out, err := cmd.Output()
	if err == nil {
		return string(out), nil
	}
	if ctx.Err() != nil {
		return "", fault.Advise(fault.New(fault.TryLater, "%s did not finish in time", cmd.Path),
			"look for a program that holds the lock of iptables")
	}
	var reply types.Error
	if json.Unmarshal(out, &reply) == nil && reply.Msg != "" {
		return "", fmt.Errorf("%s: %w", cmd.Path, refusal{reply.Error()})
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return "", fmt.Errorf("%s: %.600s", cmd.Path, cmp.Or(oneLine(string(exit.Stderr)), exit.Error()))
	}
	return "", err
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
