package testbed

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/google/uuid"
	"github.com/vishvananda/netlink"

	"github.com/opencontrail/cni/test/contrailsim"
)

// Where things are on a node.
const (
	BinDir   = "/opt/cni/bin"   // under Options.Root
	ConfDir  = "/etc/cni/net.d" // under Options.Root
	PortsDir = "/var/lib/contrail/ports"
	StateDir = "/var/lib/contrail/cni"
	LogFile  = "/var/log/contrail/cni/opencontrail.log"
	RunDir   = "/run/opencontrail-cni"
	// PassMarks matches the files whose time is that of the last gc pass.
	PassMarks = RunDir + "/gc/*"

	// BuildDir holds the shipped binaries, as "make build" leaves them.
	BuildDir  = "/run/testbed/bin"
	Monitor   = BuildDir + "/opencontrail-monitor"
	Installer = BuildDir + "/opencontrail-installer"

	toolDir    = "/run/testbed/tools"
	bootIDFile = "/run/testbed/boot_id"
)

// DefaultGroup is a security group that Contrail does not make. A node has it, as an
// operator would add it, so that containers can join the networks of default-project.
const DefaultGroup = "default-domain:default-project:default"

// Options describe a node. The zero value is a node of release 2008 with the
// plugin installed.
type Options struct {
	// Release is short for Sim.Release.
	Release contrailsim.Release
	// Sim is passed to the simulator, but its config API defaults to APIAddress,
	// and its timing to contrailsim.Realistic unless Instant is set.
	Sim     contrailsim.Options
	Instant bool

	// Tools are more programs to build, by package. They are on CNI_PATH.
	Tools []string
	// Prebuilt names a folder with the shipped binaries, so as not to build them.
	Prebuilt string
	// Root is the installer's --root. The default is "/", as the folders that
	// it writes are the node's own.
	Root string
	// NoInstall leaves running the installer to the caller.
	NoInstall bool

	// Disk names an empty folder to use as /var/lib. Without it that is a
	// tmpfs, on which a sync costs nothing.
	Disk string
	// Nested gives the node an eth0 whose far end is the simulator's trunk.
	Nested bool
}

// Node is a throwaway node. Its methods are safe for concurrent use.
type Node struct {
	Sim *contrailsim.Sim
	// Installed is the config as the installer wrote it.
	Installed Config
	// Config is what calls send by default: at first, Installed with CNI
	// version 1.1.0. Configure changes it for the node. Assigning it leaves the
	// node's file alone, as an attachment definition does. Do either only while
	// no call is being prepared.
	Config Config

	root       string
	configFile string

	mu        sync.Mutex
	sandboxes []*Sandbox
}

func newNode(opts Options) (*Node, error) {
	n := &Node{root: cmp.Or(opts.Root, "/")}
	n.configFile = filepath.Join(n.root, ConfDir, "11-opencontrail.conf")
	if err := n.copyBinaries(opts); err != nil {
		return nil, err
	}
	if opts.Disk != "" {
		if err := bind(opts.Disk, "/var/lib"); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(newBootID(), bind(bootIDFile, "/proc/sys/kernel/random/boot_id")); err != nil {
		return nil, err
	}
	if !opts.NoInstall {
		if _, err := n.Install(); err != nil {
			return nil, err
		}
	}
	sim := opts.Sim
	sim.Release = cmp.Or(opts.Release, sim.Release)
	if !opts.Instant {
		sim.Timing = cmp.Or(sim.Timing, contrailsim.Realistic)
	}
	if len(sim.API) == 0 {
		sim.API = []string{APIAddress + ":8082"}
	}
	var err error
	if opts.Nested {
		if sim.Trunk, err = addTrunk(); err != nil {
			return nil, err
		}
	}
	if n.Sim, err = contrailsim.Start(sim); err != nil {
		return nil, err
	}
	_, err = n.Sim.AddSecurityGroup(DefaultGroup)
	return n, err
}

func newBootID() error { return os.WriteFile(bootIDFile, []byte(uuid.NewString()+"\n"), 0o644) }

func addTrunk() (string, error) {
	veth := &netlink.Veth{LinkAttrs: netlink.NewLinkAttrs(), PeerName: "simtrunk"}
	veth.Name, veth.Flags = "eth0", net.FlagUp
	if err := netlink.LinkAdd(veth); err != nil {
		return "", fmt.Errorf("add the trunk: %w", err)
	}
	return veth.PeerName, netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: veth.PeerName}})
}

// Plugin returns the path of the installed plugin.
func (n *Node) Plugin() string { return filepath.Join(n.root, BinDir, "opencontrail") }

func (n *Node) cniPath() []string { return []string{filepath.Join(n.root, BinDir), toolDir} }

// Log returns the plugin's log, or nothing if there is none.
func (n *Node) Log() string {
	data, _ := os.ReadFile(LogFile)
	return string(data)
}

// Reboot destroys every sandbox with no DEL, changes the boot id, empties RunDir, and starts
// the agent afresh. Other files stay, and so do the pods' objects in Contrail.
func (n *Node) Reboot() error {
	n.Sim.Agent.Stop()
	n.mu.Lock()
	sandboxes := slices.Clone(n.sandboxes)
	n.mu.Unlock()
	// The kernel waits after each link that it deletes, and those waits can overlap.
	errs := make([]error, len(sandboxes))
	var wg sync.WaitGroup
	for i, sandbox := range sandboxes {
		wg.Go(func() { errs[i] = sandbox.Destroy() })
	}
	wg.Wait()
	return errors.Join(append(errs, newBootID(), os.RemoveAll(RunDir), n.Sim.Agent.Start())...)
}
