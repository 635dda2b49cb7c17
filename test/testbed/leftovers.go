package testbed

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/containernetworking/plugins/pkg/netlinksafe"

	"github.com/opencontrail/cni/test/contrailsim"
)

// Leftovers lists all that a node with no attachment should not have: links on
// the host or in a sandbox, port files, temporary files, records,
// pending deletes, ports in the agent, and objects made through the config API.
// A port whose DELETE the agent has queued does not count.
func (n *Node) Leftovers() ([]string, error) {
	found, errLinks := n.leftLinks()
	files, errFiles := leftFiles(n.Sim.Agent.PortsDir())
	found = append(found, files...)
	for _, port := range n.Sim.Agent.Ports() {
		if !port.Deleting {
			found = append(found, "agent port "+port.VMI)
		}
	}
	for _, o := range n.Sim.Objects() {
		if o.Creator == contrailsim.ByClient {
			found = append(found, o.Type+" "+o.Name)
		}
	}
	return found, errors.Join(errLinks, errFiles)
}

func (n *Node) leftLinks() ([]string, error) {
	var found []string
	links, err := netlinksafe.LinkList()
	errs := []error{err}
	for _, link := range links {
		name := link.Attrs().Name
		if strings.HasPrefix(name, "tap") || link.Type() == "vlan" && !strings.HasPrefix(name, "sim") {
			found = append(found, "link "+name)
		}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, s := range n.sandboxes {
		links, err := netlinksafe.Handle{Handle: s.Netlink}.LinkList()
		errs = append(errs, err)
		for _, link := range links {
			if link.Type() == "veth" || link.Type() == "macvlan" {
				found = append(found, "link "+link.Attrs().Name+" in "+s.String())
			}
		}
	}
	return found, errors.Join(errs...)
}

func leftFiles(portsDir string) ([]string, error) {
	var found []string
	var errs []error
	for _, root := range []string{portsDir, filepath.Join(portsDir, "..", filepath.Base(StateDir))} {
		errs = append(errs, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			} else if err != nil {
				return err
			}
			rel, _ := filepath.Rel(root, path)
			permanent := strings.HasPrefix(rel, "token-")
			if !entry.IsDir() && (root == portsDir || !permanent) {
				found = append(found, "file "+path)
			}
			return nil
		}))
	}
	return found, errors.Join(errs...)
}
