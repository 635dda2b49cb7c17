// Command demo shows the plugin at work on a throwaway node, and fails if any
// step does.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/opencontrail/cni/test/confine"
	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

const (
	scratchRoot = "/run/demo"
	network     = "opencontrail"
	cniVersion  = "1.0.0" // CHECK needs 0.4.0 or later
)

type demo struct {
	node       *testbed.Node
	containers []*testbed.Sandbox
}

func main() {
	bin := flag.String("bin", "bin", "the `folder` that \"make build\" filled")
	release := flag.String("release", string(contrailsim.R2008), fmt.Sprint("the Contrail `release`, one of ", contrailsim.Releases))
	flag.Parse()

	opts := testbed.Options{
		Release: contrailsim.Release(*release), Prebuilt: *bin, Root: scratchRoot, NoInstall: true, Tools: []string{testbed.CNITool},
		Sim: contrailsim.Options{Networks: []contrailsim.Network{{Name: "blue", Subnets: contrailsim.Subnets("10.20.0.0/24")}}},
	}
	testbed.Main(opts, confine.Access{}, func(node *testbed.Node) error { return (&demo{node: node}).run() })
}

func (d *demo) run() error {
	fmt.Println("\nAll of this happens in throwaway namespaces, so the host is not changed.")
	fmt.Println("The plugin, the installer, cnitool and the packets are real. Contrail is simulated.")
	for i, step := range []struct {
		title string
		run   func() error
	}{
		{"Install the plugin into a scratch root", d.install},
		{"Tell the simulated Contrail about two pods", d.createPods},
		{"ADD: attach their containers", d.add},
		{"The port files, which a restarted agent replays", d.showPortFiles},
		{"Ping", d.ping},
		{"CHECK", func() error { return d.each("check") }},
		{"DEL", func() error { return d.each("del") }},
		{"What is left", d.showLeftovers},
	} {
		fmt.Printf("\n%d. %s\n", i+1, step.title)
		if err := step.run(); err != nil {
			return fmt.Errorf("%w\n\nThe plugin's log:\n%s", err, d.node.Log())
		}
	}
	fmt.Println("\nThe demo passed.")
	return nil
}

func say(format string, args ...any) {
	for line := range strings.Lines(fmt.Sprintf(format, args...)) {
		fmt.Println("   " + strings.TrimSuffix(line, "\n"))
	}
}

func (d *demo) install() error {
	say("$ opencontrail-installer install --apiserver %s --root %s --cni-version %s --log-level info", testbed.APIAddress, scratchRoot, cniVersion)
	out, err := d.node.Install("--cni-version", cniVersion, "--log-level", "info")
	if err != nil {
		return err
	}
	say("%s", out)
	return nil
}

func (d *demo) createPods() error {
	sim := d.node.Sim
	say("Contrail %s: agent on %s, config API on %s", sim.Release, sim.Agent.Addr(), sim.API.Addr())
	for _, name := range []string{"web", "db"} {
		container, err := d.node.AddPod(contrailsim.Pod{Namespace: "demo", Name: name})
		if err != nil {
			return err
		}
		d.containers = append(d.containers, container)
		iface := container.Pod.Interfaces[0]
		say("demo/%-3s  network %s, interface %s", name, iface.Network, iface.VMI)
	}
	return nil
}

func (d *demo) cnitool(verb string, container *testbed.Sandbox) error {
	say("$ cnitool %s %s %s", verb, network, container.Netns)
	_, err := d.node.CNITool(verb, network, container)
	return err
}

func (d *demo) add() error {
	for _, container := range d.containers {
		if err := d.cnitool("add", container); err != nil {
			return err
		}
		// Read back from the kernel, not from the plugin's result.
		addresses, errAddresses := container.Addresses("eth0")
		link, errLink := container.Netlink.LinkByName("eth0")
		host, errHost := container.HostLink("eth0")
		if err := errors.Join(errAddresses, errLink, errHost); err != nil {
			return err
		}
		say("demo/%-3s  eth0 %s, MAC %s, host link %s",
			container.Pod.Name, strings.Trim(fmt.Sprint(addresses), "[]"), link.Attrs().HardwareAddr, host.Attrs().Name)
	}
	return nil
}

func (d *demo) showPortFiles() error {
	var content []byte
	for _, container := range d.containers {
		path := filepath.Join(testbed.PortsDir, container.Pod.Interfaces[0].VMI)
		var err error
		if content, err = os.ReadFile(path); err != nil {
			return err
		}
		say("%s", path)
	}
	var pretty bytes.Buffer
	if err := json.Indent(&pretty, content, "", "  "); err != nil {
		return err
	}
	say("The second holds:\n%s", &pretty)
	return nil
}

func (d *demo) ping() error {
	web, db := d.containers[0], d.containers[1]
	for _, ping := range []struct {
		from *testbed.Sandbox
		to   string
		addr netip.Addr
	}{{web, "db", db.IPs()[0]}, {db, "web", web.IPs()[0]}, {web, "gateway", web.Gateways()[0]}} {
		took, err := ping.from.Ping(ping.addr, 10*time.Second)
		if err != nil {
			return err
		}
		say("%-3s -> %-7s  %s answered in %.2f ms", ping.from.Pod.Name, ping.to, ping.addr, took.Seconds()*1000)
	}
	return nil
}

func (d *demo) each(verb string) error {
	for _, container := range d.containers {
		if err := d.cnitool(verb, container); err != nil {
			return err
		}
		say("demo/%-3s  ok", container.Pod.Name)
	}
	return nil
}

func (d *demo) showLeftovers() error {
	found, err := d.node.Leftovers()
	if err != nil {
		return err
	}
	if len(found) > 0 {
		return fmt.Errorf("left behind: %s", strings.Join(found, ", "))
	}
	say("Nothing: no link, port file or record, and no port in the agent.")
	return nil
}
