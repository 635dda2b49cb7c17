//go:build vrouter

package vrouter

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/test/testbed"
	"github.com/opencontrail/cni/test/vm/vrouter/controlnode"
)

// Where run.sh puts its inputs.
const (
	agentBinary = "/opt/vrouter/contrail-vrouter-agent"
	moduleFile  = "/opt/vrouter/vrouter.ko"
	peerBinary  = "/opt/vrouter/peer"
)

const (
	agentAddress = "127.0.0.1:9091"
	agentConfig  = "/etc/contrail-vrouter-agent.conf"
	agentLog     = "/var/log/contrail-vrouter-agent.log"
	fabricLink   = "fabric0"
	vhostAddress = "203.0.113.2/24"
	fabricRouter = "203.0.113.1"

	// The agent walks the whole flow table, which at its usual size keeps an emulated processor busy.
	moduleOptions = "vr_flow_entries=8192 vr_oflow_entries=1024 vr_bridge_entries=4096 vr_bridge_oentries=1024"

	// The agent aborts if it cannot resolve a name or an address that it uses.
	hosts = "127.0.0.1 localhost\n203.0.113.2 node1\n" + hypervisorIP + " hypervisor\n"

	// The agent's name is that of the simulator's virtual-router.
	agentSettings = `[DEFAULT]
agent_name=node1
hostname=node1
log_file=` + agentLog + `
log_level=SYS_NOTICE
log_local=1
[CONTROL-NODE]
servers=` + controlnode.Address + `
[VIRTUAL-HOST-INTERFACE]
name=vhost0
ip=` + vhostAddress + `
gateway=` + fabricRouter + `
physical_interface=` + fabricLink + `
[TASK]
thread_count=2
`
)

// installVRouter loads the module, and gives it a fabric link that leads nowhere.
func installVRouter() error {
	module, err := os.Open(moduleFile)
	if err != nil {
		return err
	}
	defer module.Close()
	if err := unix.FinitModule(int(module.Fd()), moduleOptions, 0); err != nil {
		messages := make([]byte, 1000)
		n, _ := unix.Klogctl(unix.SYSLOG_ACTION_READ_ALL, messages)
		return fmt.Errorf("load MODULE: %w; the end of the kernel's log:\n%s", err, messages[:max(n, 0)])
	}
	attrs := netlink.NewLinkAttrs()
	attrs.Name, attrs.Flags, attrs.HardwareAddr = fabricLink, net.FlagUp, net.HardwareAddr{2, 0, 0, 0, 0, 1}
	fabric := &netlink.Dummy{LinkAttrs: attrs}
	attrs.Name = "vhost0"
	vhost := &netlink.GenericLink{LinkAttrs: attrs, LinkType: "vhost"}
	if err := errors.Join(netlink.LinkAdd(fabric), netlink.LinkAdd(vhost)); err != nil {
		return fmt.Errorf("make %s and vhost0: %w", fabricLink, err)
	}
	return errors.Join(addAddress(&netlink.Handle{}, vhost, vhostAddress), netlink.RouteAdd(&netlink.Route{Gw: net.ParseIP(fabricRouter)}),
		os.WriteFile("/etc/hosts", []byte(hosts), 0o644), os.MkdirAll(testbed.PortsDir, 0o755))
}

func addAddress(handle *netlink.Handle, link netlink.Link, prefix string) error {
	addr, err := netlink.ParseAddr(prefix)
	if err != nil {
		return err
	}
	return handle.AddrAdd(link, addr)
}

// realAgent is the process of AGENT.
type realAgent struct {
	process *os.Process
	ended   chan struct{}
}

// start returns once the agent is connected to the control node and takes ports.
// The settings are more lines for its config file, under their own [SECTION] lines.
func (a *realAgent) start(settings ...string) error {
	if err := os.WriteFile(agentConfig, []byte(agentSettings+strings.Join(settings, "\n")+"\n"), 0o644); err != nil {
		return err
	}
	log, err := os.OpenFile(agentLog, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(agentBinary, "--config_file", agentConfig)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start AGENT: %w", err)
	}
	ended := make(chan struct{})
	a.process, a.ended = cmd.Process, ended
	go func() {
		_ = cmd.Wait() // it never ends well
		close(ended)
	}()
	for deadline := time.Now().Add(2 * time.Minute); a.running() && time.Now().Before(deadline); time.Sleep(pollEvery) {
		if control.Serves("node1") && listening(agentAddress) {
			return nil
		}
	}
	if !a.running() {
		return fmt.Errorf("AGENT ended as it started (%v); the end of its log:\n%s", cmd.ProcessState, tail(agentLog))
	}
	return fmt.Errorf("AGENT did not connect to the control node; the end of its log:\n%s", tail(agentLog))
}

func (a *realAgent) running() bool {
	select {
	case <-a.ended:
		return false
	default:
		return true
	}
}

// kill ends the agent as a crash would.
func (a *realAgent) kill() error {
	err := a.process.Kill()
	<-a.ended
	return err
}

// restartAgent gives the agent more lines in its config file, until the test ends.
func restartAgent(t testing.TB, settings ...string) {
	t.Helper()
	testbed.Must(t, agent.kill())
	t.Cleanup(func() { testbed.Must(t, errors.Join(agent.kill(), agent.start())) })
	testbed.Must(t, agent.start(settings...))
}

func listening(address string) bool {
	conn, err := net.Dial("tcp", address)
	return err == nil && conn.Close() == nil
}

func tail(path string) string {
	data, _ := os.ReadFile(path)
	lines := strings.SplitAfter(string(data), "\n")
	return strings.Join(lines[max(0, len(lines)-40):], "")
}
