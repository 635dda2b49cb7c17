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
	"strings"
	"syscall"

	"github.com/opencontrail/cni/internal/wholefile"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// file is one port: the body that the official plugin posted to the agent's /vm.
type file struct {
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

// id is the uuid under which the agent can be asked for the port.
func (f file) id() string { return cmp.Or(f.VMI, f.VM) }

// pod is namespace/name, or as much of it as the VM's name has. That may begin with the cluster's.
func (f file) pod() string {
	parts := strings.Split(f.VMName, "__")
	return strings.Join(parts[max(0, len(parts)-2):], "/")
}

// linkName is how the official plugin names a link. Before 5.1 a pod has one, named after its VM.
func (f file) linkName(prefix string) string {
	if f.VMI == "" {
		return prefix + f.VM[:11]
	}
	return prefix + (f.IfName + "-" + f.VM)[:11]
}

// nested reports whether the port is a macvlan on a VLAN. The file then names
// the node's own interface, which must never be deleted.
func (f file) nested() bool { return f.HostIfName != f.linkName("tap") }

// hostLink is the link that was made for the port.
func (f file) hostLink() string {
	if f.nested() {
		return f.linkName("vlan")
	}
	return f.HostIfName
}

// dir is the folder of the files, ports/vm. An entry in it is a file named by
// the VM's uuid (4.0 to 5.0), or a folder of files named by the VM's uuid (to
// 2005) or its name (from 2008).
type dir string

// files lists the files of the given entries.
func (d dir) files(entries ...string) []string {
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
		for _, inner := range files {
			paths = append(paths, filepath.Join(path, inner.Name()))
		}
	}
	return paths
}

// read returns the ports under the given entries, and passes over anything unreadable.
func (d dir) read(entries ...string) []file {
	var ports []file
	for _, path := range d.files(entries...) {
		port := file{Path: path}
		data, err := os.ReadFile(path)
		if err == nil && json.Unmarshal(data, &port) == nil && vrouter.IsUUID(port.VM) && vrouter.IsUUID(port.id()) {
			port.IfName = cmp.Or(port.IfName, "eth0")
			ports = append(ports, port)
		}
	}
	return ports
}

// entries lists the folder.
func (d dir) entries() []string {
	entries, _ := os.ReadDir(string(d))
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// torn returns the files under the given entries that are not JSON. The official
// plugin writes in place and does not sync, so a power cut can leave one empty.
func (d dir) torn(entries ...string) []string {
	return slices.DeleteFunc(d.files(entries...), func(path string) bool {
		data, err := os.ReadFile(path)
		return err != nil || json.Valid(data) || !vrouter.IsUUID(filepath.Base(path))
	})
}

// remove deletes a port's file. With a VM's last file go its folder and the
// reply that the official plugin cached for it under metaPlugin.
func (d dir) remove(path, metaPlugin string) error {
	if err := wholefile.Remove(path); err != nil {
		return err
	}
	if folder := filepath.Dir(path); folder != string(d) && os.Remove(folder) == nil {
		_ = os.Remove(filepath.Join(filepath.Dir(string(d)), filepath.Base(cmp.Or(metaPlugin, "multus")), filepath.Base(folder)))
	}
	return nil
}
