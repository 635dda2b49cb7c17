package integration

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// The values in this file are on nodes and in Contrail already. If one changes,
// an upgraded node cannot find what it made. So do not update them.

// withBothVersions runs body with the released plugin, and with today's.
func withBothVersions(t *testing.T, k upgradeKind, body func(*testing.T, *testbed.Node)) {
	t.Helper()
	t.Parallel()
	k.releases = []contrailsim.Release{contrailsim.R2008}
	t.Run("released", func(t *testing.T) { k.onNodes(t, body) })
	t.Run("current", func(t *testing.T) {
		k.onNodes(t, func(t *testing.T, node *testbed.Node) {
			upgrade(t, node)
			body(t, node)
		})
	})
}

func TestHostLinkAndPortFileArePinned(t *testing.T) {
	withBothVersions(t, upgradeKind{}, func(t *testing.T, node *testbed.Node) {
		const vmi = "b4e21c7d-5a10-4c3e-8f77-1d2e3f405162"
		web, err := node.AddPod(contrailsim.Pod{
			Namespace: "demo", Name: "web", UID: "6f1c2a90-3b7e-4d55-9a10-0c2d4e6f8a01",
			Interfaces: []contrailsim.Interface{{Network: blue, VMI: vmi}},
		})
		testbed.Must(t, err)
		web.ContainerID = "c1"
		node.MustAdd(t, web)

		link, err := web.HostLink("eth0")
		testbed.Must(t, err)
		testbed.AssertSame(t, "the host link", "tape433286ba30b", link.Attrs().Name)

		data, err := os.ReadFile(filepath.Join("/var/lib/contrail/ports", vmi))
		testbed.Must(t, err)
		var file map[string]any
		testbed.Must(t, json.Unmarshal(data, &file))
		testbed.AssertSame(t, "the port file", map[string]any{
			"id":            vmi,
			"instance-id":   "6f1c2a90-3b7e-4d55-9a10-0c2d4e6f8a01",
			"vn-id":         web.Pod.Interfaces[0].NetworkID,
			"vm-project-id": "",
			"display-name":  "",
			"system-name":   "tape433286ba30b",
			"ip-address":    "0.0.0.0",
			"ip6-address":   "::",
			"mac-address":   "02:b4:e2:1c:7d:5a",
			"type":          1.0,
			"rx-vlan-id":    -1.0,
			"tx-vlan-id":    -1.0,
			"cni-owner":     "opencontrail:c1:eth0",
		}, file)
	})
}

func TestStandaloneUUIDsArePinned(t *testing.T) {
	withBothVersions(t, upgradeKind{standalone: true}, func(t *testing.T, node *testbed.Node) {
		setMachineID(t, "0123456789abcdef0123456789abcdef")
		container := newContainer(t, node)
		container.ContainerID = "c1"
		testbed.Must(t, withHostName("node1", func() error {
			_, err := node.Add(container) // as opencontrail:c1:eth0
			return err
		}))

		var objects []string
		for _, o := range node.Sim.Objects() {
			// Instance-ips are found through their VMI.
			if o.Creator == contrailsim.ByClient && o.Type != "instance-ip" {
				objects = append(objects, fmt.Sprint(o.Type, " ", o.UUID, " ", o.Name))
			}
		}
		slices.Sort(objects)
		testbed.AssertSame(t, "the objects", []string{
			"virtual-machine 7dafdf1c-b1b7-8a17-8bbb-657d11724104 cni-7dafdf1c-b1b7-8a17-8bbb-657d11724104",
			"virtual-machine-interface 69e520cb-4389-87ba-8941-c3f804948948 default-domain:demo:cni-69e520cb-4389-87ba-8941-c3f804948948",
		}, objects)
	})
}

// withHostName calls f on a thread with a host name of its own, which the programs that f starts inherit.
func withHostName(name string, f func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // for good, so that the thread ends with the goroutine
		err := unix.Unshare(unix.CLONE_NEWUTS)
		if err == nil {
			err = unix.Sethostname([]byte(name))
		}
		if err == nil {
			err = f()
		}
		done <- err
	}()
	return <-done
}
