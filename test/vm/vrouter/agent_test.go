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

	// The agent walks the whole flow table, which at its usual size keeps an emulated processor busy.
	moduleOptions = "vr_flow_entries=8192 vr_oflow_entries=1024 vr_bridge_entries=4096 vr_bridge_oentries=1024"

	// It takes the node's name and vhost0's address.
	agentSettings = `[DEFAULT]
agent_name=%[1]s
hostname=%[1]s
log_file=` + agentLog + `
log_level=SYS_NOTICE
log_local=1
[CONTROL-NODE]
servers=` + controlnode.Address + `
[VIRTUAL-HOST-INTERFACE]
name=vhost0
ip=%[2]s
gateway=` + fabricRouter + `
physical_interface=` + fabricLink + `
[TASK]
thread_count=2
# An agent that connects holds back its older routes until the config has been quiet for a time,
# and keeps those of its last connection for another. The defaults are 15 s and 60 s.
[LLGR]
config_inactivity_time=1
end_of_rib_rx_fallback_time=10
`
)

// installVRouter loads the module, and makes vhost0, which has the MAC of the fabric link.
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
	fabric, err := netlink.LinkByName(fabricLink)
	if err != nil {
		return fmt.Errorf("find %s: %w", fabricLink, err)
	}
	attrs := netlink.NewLinkAttrs()
	attrs.Name, attrs.Flags, attrs.HardwareAddr = "vhost0", net.FlagUp, fabric.Attrs().HardwareAddr
	vhost := &netlink.GenericLink{LinkAttrs: attrs, LinkType: "vhost"}
	if err := errors.Join(netlink.LinkSetUp(fabric), netlink.LinkAdd(vhost)); err != nil {
		return fmt.Errorf("set up %s and vhost0: %w", fabricLink, err)
	}
	return errors.Join(
		addAddress(&netlink.Handle{}, vhost, here.vhost.String()),
		netlink.RouteAdd(&netlink.Route{Gw: net.ParseIP(fabricRouter)}),
		os.MkdirAll(testbed.PortsDir, 0o755))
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

// start is startAgent for node1.
func (a *realAgent) start() error { return node1.startAgent() }

// startAgent returns once the node's agent is connected to the control node and takes ports.
// The settings are more lines for its config file, under their own [SECTION] lines.
func (m *machine) startAgent(settings ...string) error {
	if _, err := launchAgent(m, settings); err != nil {
		return err
	}
	if !eventually(func() bool { return control.Serves(m.name) }) {
		log, err := agentLogOf(m, nothing{})
		return errors.Join(fmt.Errorf("AGENT on %s did not connect to the control node; the end of its log:\n%s", m, log), err)
	}
	return nil
}

var (
	launchAgent = onEitherNode("launchAgent", func(settings []string) (nothing, error) { return nothing{}, agent.launch(settings) })
	killAgent   = onEitherNode("killAgent", func(nothing) (nothing, error) { return nothing{}, agent.kill() })
	agentLogOf  = onEitherNode("agentLogOf", func(nothing) (string, error) { return tail(agentLog), nil })
)

// launch returns once the agent listens.
func (a *realAgent) launch(settings []string) error {
	config := fmt.Sprintf(agentSettings, here.name, here.vhost) + strings.Join(settings, "\n") + "\n"
	if err := os.WriteFile(agentConfig, []byte(config), 0o644); err != nil {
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
	if !eventually(func() bool { return !a.running() || listening(agentAddress) }) {
		return fmt.Errorf("AGENT does not listen on %s; the end of its log:\n%s", agentAddress, tail(agentLog))
	}
	if !a.running() {
		return fmt.Errorf("AGENT ended as it started (%v); the end of its log:\n%s", cmd.ProcessState, tail(agentLog))
	}
	return nil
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

// restartAgent gives the node's agent more lines in its config file, until the test ends.
func (m *machine) restartAgent(t testing.TB, settings ...string) {
	t.Helper()
	restart := func(settings ...string) {
		_, err := killAgent(m, nothing{})
		testbed.Must(t, errors.Join(err, m.startAgent(settings...)))
	}
	if len(settings) > 0 {
		t.Cleanup(func() { restart() })
	}
	restart(settings...)
}

func listening(address string) bool {
	conn, err := net.DialTimeout("tcp", address, time.Second)
	return err == nil && conn.Close() == nil
}

func tail(path string) string {
	data, _ := os.ReadFile(path)
	lines := strings.SplitAfter(string(data), "\n")
	return strings.Join(lines[max(0, len(lines)-40):], "")
}
