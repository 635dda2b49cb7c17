// Package official reads the files that Contrail's own CNI plugin keeps, so
// that its pods can be checked, deleted and taken over.
package official

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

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

// Nested reports whether the port is a macvlan on a VLAN.
func (p Port) Nested() bool { return !strings.HasPrefix(p.HostIfName, "tap") }

// HostLink is the link that was made for the port. In nested mode the file
// names the node's own interface instead, which must never be deleted.
func (p Port) HostLink() string {
	switch {
	case !p.Nested():
		return p.HostIfName
	case p.VMI == "":
		return "vlan" + p.VM[:11]
	}
	return "vlan" + (p.IfName + "-" + p.VM)[:11]
}

// Dir is the folder of the files, ports/vm. An entry in it is a file named by
// the VM's uuid (4.0 to 5.0), or a folder of files named by the VM's uuid (to
// 2005) or its name (from 2008).
type Dir string

// Of returns the ports under the given entries, and passes over anything unreadable.
func (d Dir) Of(entries ...string) []Port {
	var ports []Port
	for _, entry := range entries {
		if !filepath.IsLocal(entry) || entry != filepath.Base(entry) {
			continue
		}
		path := filepath.Join(string(d), entry)
		files, err := os.ReadDir(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			ports = appendPort(ports, path)
		}
		for _, file := range files {
			ports = appendPort(ports, filepath.Join(path, file.Name()))
		}
	}
	return ports
}

// All returns every port.
func (d Dir) All() []Port {
	entries, _ := os.ReadDir(string(d))
	var ports []Port
	for _, entry := range entries {
		ports = append(ports, d.Of(entry.Name())...)
	}
	return ports
}

func appendPort(ports []Port, path string) []Port {
	port := Port{Path: path}
	data, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(data, &port) != nil || !vrouter.IsUUID(port.VM) || !vrouter.IsUUID(port.ID()) {
		return ports
	}
	port.IfName = cmp.Or(port.IfName, "eth0")
	return append(ports, port)
}

// Remove deletes a port's file. With a VM's last file go its folder and the
// reply that the official plugin cached for it under metaPlugin.
func (d Dir) Remove(port Port, metaPlugin string) error {
	if err := wholefile.Remove(port.Path); err != nil {
		return err
	}
	if folder := filepath.Dir(port.Path); folder != string(d) && os.Remove(folder) == nil {
		_ = os.Remove(filepath.Join(filepath.Dir(string(d)), filepath.Base(cmp.Or(metaPlugin, "multus")), filepath.Base(folder)))
	}
	return nil
}
