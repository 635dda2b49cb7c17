package contrailsim

import (
	"os"
	"path/filepath"
)

// vmPost is the body of POST /vm, and the content of its file.
type vmPost struct {
	VM          string `json:"vm-uuid"`
	Name        string `json:"vm-name"`
	Link        string `json:"host-ifname"`
	Network     string `json:"vn-uuid,omitempty"`
	VMI         string `json:"vmi-uuid,omitempty"`
	ContainerID string `json:"vm-id"`
	IfName      string `json:"vm-ifname"`
	Netns       string `json:"vm-namespace"`
}

// vmKey identifies a vmPost. On 4.1 it holds only the VM.
type vmKey struct{ vm, network, vmi string }

func (a *Agent) parseVM(body []byte) (*vmPost, error) {
	post := &vmPost{}
	required := []string{"vm-uuid", "vm-name", "host-ifname"}
	if a.sim.Release.AtLeast(R51) {
		required = append(required, "vn-uuid", "vmi-uuid")
	}
	if err := decodeStrict(body, post, required...); err != nil {
		return nil, err
	}
	post.VM, post.Network, post.VMI = asUUID(post.VM), asUUID(post.Network), asUUID(post.VMI)
	if a.sim.Release == R41 {
		post.Network, post.VMI = "", ""
	}
	return post, nil
}

func (a *Agent) postVM(_ []string, body []byte) reply {
	post, err := a.parseVM(body)
	if err != nil {
		return agentRefuses(err)
	}
	folder := post.VM
	if a.sim.Release == R2008 {
		folder = post.Name
	}
	// The real agent would follow a name out of its folder. Here that counts
	// as a failed write, which drops the port and still gives 200.
	path := filepath.Join(a.dir, "vm", folder, post.VMI)
	if filepath.IsLocal(folder) && os.MkdirAll(filepath.Dir(path), 0o755) == nil && writeOnce(path, post) == nil {
		a.addVMPort(post)
	}
	return agentOK()
}

func (a *Agent) addVMPort(post *vmPost) {
	a.vmPorts[vmKey{post.VM, post.Network, post.VMI}] = post
	if post.VMI != "" {
		a.addInterface(post.VMI, post.Link, nil)
	} else if vm := a.sim.store.get(kindVM, post.VM); vm != nil {
		a.bindVMPort(vm)
	}
}

// bindVMPort gives a 4.1 POST /vm, which names no VMI, the one in the config.
func (a *Agent) bindVMPort(vm *object) {
	post := a.vmPorts[vmKey{vm: vm.id}]
	if post == nil || post.VMI != "" {
		return
	}
	if vmis := a.vmisOf(vm); len(vmis) > 0 {
		post.VMI = vmis[0].id
		a.addInterface(post.VMI, post.Link, nil)
	}
}

func (a *Agent) deleteVM(ids []string, _ []byte) reply {
	// By uuid on every release, although 2008 files a port under the VM's name.
	path := filepath.Join(a.dir, "vm", ids[0])
	if a.sim.Release == R41 {
		a.dropVMPort(vmKey{vm: ids[0]})
		removeFile(path)
		return agentOK()
	}
	// The ports are found through the config. Without it, nothing happens.
	for _, vmi := range a.vmisOf(a.sim.store.get(kindVM, ids[0])) {
		if network := vmi.ref(kindNetwork); network != nil {
			a.dropVMPort(vmKey{ids[0], network.id, vmi.id})
		}
		_ = os.RemoveAll(path)
	}
	return agentOK()
}

func (a *Agent) dropVMPort(key vmKey) {
	if post := a.vmPorts[key]; post != nil && post.VMI != "" {
		a.deleteInterface(post.VMI)
	}
	delete(a.vmPorts, key)
}

func (a *Agent) getVM(ids []string, _ []byte) reply {
	var list []portStatus
	for _, vmi := range a.vmisOf(a.sim.store.get(kindVM, ids[0])) {
		status, ok := a.status(vmi.id)
		if !ok {
			return agentNotFound()
		}
		list = append(list, status)
	}
	return listReply(a.sim.Release, list)
}

func (a *Agent) getVMPort(ids []string, _ []byte) reply {
	if status, ok := a.status(ids[1]); ok {
		return agentReply([]portStatus{status})
	}
	return agentNotFound()
}

// vmiConfig is one interface in the answer to GET /vm-cfg.
type vmiConfig struct {
	ID           string   `json:"id"`
	InstanceID   string   `json:"instance-id,omitempty"`
	VMUUID       string   `json:"vm-uuid,omitempty"`
	Network      string   `json:"vn-id"`
	NetworkName  string   `json:"vn-name,omitempty"`
	MAC          string   `json:"mac-address"`
	SubInterface bool     `json:"sub-interface"`
	VLAN         int      `json:"vlan-id"`
	Annotations  []string `json:"annotations,omitempty"`
}

func (a *Agent) getConfigByUUID(ids []string, _ []byte) reply {
	return a.configOf(a.sim.store.get(kindVM, ids[0]))
}

func (a *Agent) getConfigByName(names []string, _ []byte) reply {
	return a.configOf(a.sim.store.find(kindVM, names[0]))
}

func (a *Agent) configOf(vm *object) reply {
	var list []vmiConfig
	for _, vmi := range a.vmisOf(vm) {
		network := vmi.ref(kindNetwork)
		if network == nil {
			return agentNotFound()
		}
		tag := property[vmiProperties](vmi, propVMIProperties).VLAN
		c := vmiConfig{ID: vmi.id, InstanceID: vm.id, Network: network.id, MAC: macOf(vmi), SubInterface: tag != 0, VLAN: vlanID(tag)}
		if a.sim.Release.AtLeast(R51) {
			c.NetworkName = network.fullName()
			for _, pair := range property[annotationList](vmi, propAnnotations).Pairs {
				c.Annotations = append(c.Annotations, "{"+pair.Key+":"+pair.Value+"}")
			}
		}
		if a.sim.Release == R2008 {
			c.InstanceID, c.VMUUID = "", vm.id
		}
		list = append(list, c)
	}
	return listReply(a.sim.Release, list)
}

// listReply answers with an array from 5.1, and with one object before.
func listReply[T any](release Release, list []T) reply {
	switch {
	case len(list) == 0:
		return agentNotFound()
	case release.AtLeast(R51):
		return agentReply(list)
	}
	return agentReply(list[0])
}
