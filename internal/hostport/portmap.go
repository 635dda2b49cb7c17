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
	"golang.org/x/sys/unix"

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

// SearchDirs lists where a plugin looks for portmap. First comes its own folder, in which the
// installer or the package has placed one. A distribution's, in the runtime's folders, may be too old.
func SearchDirs(plugin string, runtimeDirs []string) []string {
	resolved, err := filepath.EvalSymlinks(plugin)
	if err != nil || plugin == "" {
		return runtimeDirs
	}
	return slices.Compact(slices.Concat([]string{filepath.Dir(resolved)}, runtimeDirs))
}

// findPortmap asks the runtime's settings where it has no CNI_PATH, as under netavark or in a shell.
func findPortmap() (portmap, error) {
	dirs := filepath.SplitList(os.Getenv("CNI_PATH"))
	if len(dirs) == 0 {
		found, _ := runtimeconf.OfCaller() // with an error come the usual folders
		dirs = found.BinDirs
	}
	self, _ := os.Executable()
	dirs = SearchDirs(self, dirs)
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
	SNAT       bool          `json:"snat"`
	MasqAll    bool          `json:"masqAll"`
	confdir.RuleSettings
	RuntimeConfig struct {
		PortMappings []store.Mapping `json:"portMappings"`
	} `json:"runtimeConfig"`
	PrevResult *types040.Result `json:"prevResult,omitempty"`
}

// newConfig has the network's name, by which portmap knows the rules, as a chained one does.
func newConfig(key store.Key, ports store.HostPorts) config {
	c := config{CNIVersion: cniVersion, Name: key.Network, Type: Program, Backend: ports.Backend, SNAT: true, MasqAll: true}
	c.RuntimeConfig.PortMappings = ports.Mappings
	return c
}

// call runs portmap as the first process of a PID namespace. So when this process is killed or
// gives up, iptables and nft end too, and make no rule after the DEL that follows. The monitor's
// service may make no namespace. There a process group does that, and systemd if the monitor is killed.
func (p portmap) call(ctx context.Context, verb string, key store.Key, c config) error {
	input, err := json.Marshal(c)
	if err != nil {
		return err
	}
	key.ContainerID = rulesID(key, c.Backend)
	cmd := p.command(ctx, verb, key, input)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if hasCapability(unix.CAP_SYS_ADMIN) {
		cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWPID
	}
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

// rulesID is the container's ID, which a chained portmap is given too. But with nftables portmap
// knows its rules by this ID alone, so there a container's further networks each need another.
func rulesID(key store.Key, backend store.Backend) string {
	if backend != store.NFTables || key.IfName == "eth0" {
		return key.ContainerID
	}
	return fmt.Sprintf("%s-%x", key.ContainerID, key.IfName)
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
