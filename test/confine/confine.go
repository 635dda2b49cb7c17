// Package confine keeps tests, the demo and the benchmark from writing to the
// machine. It starts the program again in namespaces where every mount of the
// machine is read-only, and where /dev, /etc, /opt, /run, /tmp and /var are its
// own, in memory.
//
// It guards against mistakes. It does not hold a program that sets out to undo
// the mounts. It needs Linux 5.12, and root or user namespaces.
package confine

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// Access is what a confined program gets of the machine. Paths keep their names.
type Access struct {
	// Read lists files and folders that stay in sight even if they lie in a
	// folder that is replaced. The program, its working folder and the home
	// folder always do. A path that does not exist is ignored.
	Read []string
	// Write lists existing files and folders whose changes reach the machine.
	Write []string
	// Network keeps the machine's network. Otherwise there is only a loopback link.
	Network bool
}

// envRequest holds the request, in the environment of the process that Run starts.
const envRequest = "CONFINE_REQUEST"

type request struct {
	Access Access
	// The namespaces that the parent is in.
	MountNamespace, NetNamespace string
}

const needs = `
This needs Linux 5.12 or later, and network and mount namespaces of its own. Run it as root (in a container,
with --privileged), or allow unprivileged user namespaces; which of these settings exist depends on the distribution:
  sysctl user.max_user_namespaces=15000
  sysctl kernel.unprivileged_userns_clone=1
  sysctl kernel.apparmor_restrict_unprivileged_userns=0`

// The process that Run starts is confined here, before any code of the packages that import this one.
func init() {
	encoded := os.Getenv(envRequest)
	if encoded == "" {
		return
	}
	if err := enter(encoded); err != nil {
		Exit(fmt.Errorf("confine %s: %w", os.Args[0], err))
	}
}

// Self returns a command for Run, which starts this program with these
// arguments and with this process's environment and standard streams.
func Self(args ...string) *exec.Cmd {
	cmd := exec.Command("/proc/self/exe", args...)
	cmd.Args[0] = os.Args[0]
	cmd.Env = os.Environ()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd
}

// Run runs a command from Self in confinement, and waits for it.
func Run(cmd *exec.Cmd, access Access) error {
	// Pdeathsig follows the thread that started the child, not the process.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := start(cmd, access); err != nil {
		return err
	}
	return cmd.Wait()
}

// Restart runs this program again in confinement, and exits as that does.
func Restart(access Access) {
	runtime.LockOSThread() // for Pdeathsig, as in Run
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM)
	cmd := Self(os.Args[1:]...)
	if err := start(cmd, access); err != nil {
		Exit(err)
	}
	go func() {
		for received := range signals {
			_ = cmd.Process.Signal(received) // it may have ended
		}
	}()
	err := cmd.Wait()
	if cmd.ProcessState != nil && cmd.ProcessState.Exited() {
		os.Exit(cmd.ProcessState.ExitCode())
	}
	Exit(err)
}

// Exit ends the program, as a failure if there is an error.
func Exit(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func start(cmd *exec.Cmd, access Access) error {
	mounts, network, err := namespaces()
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(request{Access: access, MountNamespace: mounts, NetNamespace: network})
	if err != nil {
		return err
	}
	cmd.Env = append(cmd.Env, envRequest+"="+string(encoded))
	attr := &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNS, Pdeathsig: unix.SIGKILL}
	if !access.Network {
		attr.Cloneflags |= unix.CLONE_NEWNET
	}
	if os.Geteuid() != 0 {
		attr.Cloneflags |= unix.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	cmd.SysProcAttr = attr
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("%w%s", err, needs)
	}
	return nil
}

func namespaces() (mounts, network string, err error) {
	mounts, errMounts := os.Readlink("/proc/thread-self/ns/mnt")
	network, errNetwork := os.Readlink("/proc/thread-self/ns/net")
	return mounts, network, errors.Join(errMounts, errNetwork)
}

func enter(encoded string) error {
	mounts, network, err := namespaces()
	if err != nil {
		return err
	}
	// A stray variable must not make us mount over the machine's folders.
	var asked request
	err = json.Unmarshal([]byte(encoded), &asked)
	ownMounts := asked.MountNamespace != "" && asked.MountNamespace != mounts
	ownNetwork := asked.NetNamespace != "" && asked.NetNamespace != network
	if err != nil || !ownMounts || ownNetwork == asked.Access.Network {
		return fmt.Errorf("%s is set, but this process was not started in namespaces of its own; unset it", envRequest)
	}
	if err := replaceMounts(asked.Access); err != nil {
		return err
	}
	if ownNetwork {
		if err := setUpNetwork(); err != nil {
			return err
		}
	}
	// Without the last two, temporary files go to the new /tmp.
	return errors.Join(os.Unsetenv(envRequest), os.Unsetenv("TMPDIR"), os.Unsetenv("GOTMPDIR"))
}
