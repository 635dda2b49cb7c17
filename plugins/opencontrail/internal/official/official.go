// Package official reads the files that Contrail's own CNI plugin keeps, so
// that its pods can be checked, deleted and taken over.
package official

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/opencontrail/cni/pkg/vrouter"
	"github.com/opencontrail/cni/pkg/wholefile"
)

// Port is one file: the body that the official plugin posted to the agent's /vm.
type Port struct {
	Path        string `json:"-"`
	ContainerID string `json:"vm-id"`
	VM          string `json:"vm-uuid"`
	VMName      string `json:"vm-name"`
	VMI         string `json:"vmi-uuid"` // from 5.1
	Network     string `json:"vn-uuid"`  // from 5.1
	HostIfName  string `json:"host-ifname"`
	IfName      string `json:"vm-ifname"`
	Netns       string `json:"vm-namespace"`
}

// ID is the uuid under which the agent can be asked for the port.
func (p Port) ID() string { return cmp.Or(p.VMI, p.VM) }

// linkName is how the official plugin names a link. Before 5.1 a pod has one, named after its VM.
func (p Port) linkName(prefix string) string {
	if p.VMI == "" {
		return prefix + p.VM[:11]
	}
	return prefix + (p.IfName + "-" + p.VM)[:11]
}

// Nested reports whether the port is a macvlan on a VLAN. The file then names
// the node's own interface, which must never be deleted.
func (p Port) Nested() bool { return p.HostIfName != p.linkName("tap") }

// HostLink is the link that was made for the port.
func (p Port) HostLink() string {
	if p.Nested() {
		return p.linkName("vlan")
	}
	return p.HostIfName
}

// Dir is the folder of the files, ports/vm. An entry in it is a file named by
// the VM's uuid (4.0 to 5.0), or a folder of files named by the VM's uuid (to
// 2005) or its name (from 2008).
type Dir string

// files lists the files of the given entries.
func (d Dir) files(entries ...string) []string {
	var paths []string
	for _, entry := range entries {
		if !filepath.IsLocal(entry) || entry != filepath.Base(entry) {
			continue
		}
		path := filepath.Join(string(d), entry)
		files, err := os.ReadDir(path)
		if errors.Is(err, syscall.ENOTDIR) {
			paths = append(paths, path)
		}
		for _, file := range files {
			paths = append(paths, filepath.Join(path, file.Name()))
		}
	}
	return paths
}

// Of returns the ports under the given entries, and passes over anything unreadable.
func (d Dir) Of(entries ...string) []Port {
	var ports []Port
	for _, path := range d.files(entries...) {
		port := Port{Path: path}
		data, err := os.ReadFile(path)
		if err == nil && json.Unmarshal(data, &port) == nil && vrouter.IsUUID(port.VM) && vrouter.IsUUID(port.ID()) {
			port.IfName = cmp.Or(port.IfName, "eth0")
			ports = append(ports, port)
		}
	}
	return ports
}

// Entries lists the folder.
func (d Dir) Entries() []string {
	entries, _ := os.ReadDir(string(d))
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// Torn returns the files under the given entries that are not JSON. The official
// plugin writes in place and does not sync, so a power cut can leave one empty.
func (d Dir) Torn(entries ...string) []string {
	return slices.DeleteFunc(d.files(entries...), func(path string) bool {
		data, err := os.ReadFile(path)
		return err != nil || json.Valid(data) || !vrouter.IsUUID(filepath.Base(path))
	})
}

// Remove deletes a port's file. With a VM's last file go its folder and the
// reply that the official plugin cached for it under metaPlugin.
func (d Dir) Remove(path, metaPlugin string) error {
	if err := wholefile.Remove(path); err != nil {
		return err
	}
	if folder := filepath.Dir(path); folder != string(d) && os.Remove(folder) == nil {
		_ = os.Remove(filepath.Join(filepath.Dir(string(d)), filepath.Base(cmp.Or(metaPlugin, "multus")), filepath.Base(folder)))
	}
	return nil
}
