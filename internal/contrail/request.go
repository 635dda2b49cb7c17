package contrail

import (
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/store"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// PrimaryInterface is what every Kubernetes runtime calls the link to a pod's default network.
// No further attachment can have that name, whatever its definition or its pod says.
const PrimaryInterface = "eth0"

// Request is what the runtime says about the container.
type Request struct {
	Key store.Key
	Pod Pod
	// One means that the call is for one of the pod's interfaces, because a meta-plugin makes a call for each.
	One bool
	// NodesNetwork means that such a call has the name of the node's own config, which stands for the default network.
	NodesNetwork bool

	// What is asked for the interface Key.IfName. Only the standalone source has a say in it.
	IPs         []netip.Addr
	MAC         net.HardwareAddr
	FloatingIPs []FloatingIP
}

// CheckGiven refuses an interface that has another MAC or address than was asked
// for. What is not known yet passes: an agent tells the addresses only after the plug.
func (r Request) CheckGiven(vmi store.Port) error {
	if vmi.IfName != r.Key.IfName {
		return nil
	}
	refuse := func(what string, asked, given any) error {
		return fault.Advise(fault.New(fault.Unsatisfied, "the %s %s is requested for %s, but Contrail has given it %s", what, asked, vmi.IfName, given),
			`the Kubernetes manager takes no such request, so drop it ("ips", "mac", IP= or MAC=), or use a config that has "network"`)
	}
	// Also where tuning is to set it: vRouter goes on sending to the VMI's.
	if r.MAC != nil && vmi.MAC != "" && r.MAC.String() != vmi.MAC {
		return refuse("MAC", r.MAC, vmi.MAC)
	}
	var given []string
	for _, address := range vmi.Addresses {
		given = append(given, address.Prefix.Addr().String())
	}
	for _, asked := range r.IPs {
		if given != nil && !slices.Contains(given, asked.String()) {
			return refuse("address", asked, strings.Join(given, " and "))
		}
	}
	return nil
}

// Pod identifies a Kubernetes pod, or by its Name alone any other container. Any part may be missing.
type Pod struct {
	Namespace, Name, UID string
}

// String is namespace/name, or as much of it as is known.
func (p Pod) String() string { return strings.Trim(p.Namespace+"/"+p.Name, "/") }

// VMName is what managers from 2008 on call the pod's VM.
func (p Pod) VMName(cluster string) string { return cluster + "__" + p.Namespace + "__" + p.Name }

func (p Pod) validate() error {
	for _, arg := range [][2]string{{"K8S_POD_NAMESPACE", p.Namespace}, {"K8S_POD_NAME", p.Name}} {
		if arg[1] == "" {
			return fault.Advise(fault.New(fault.BadEnvironment, "CNI_ARGS has no %s", arg[0]),
				`outside Kubernetes, set "network" in the config`)
		}
		if !netconf.IsIdentifier(arg[1]) || len(arg[1]) > 253 {
			return fault.New(fault.BadEnvironment, "CNI_ARGS: %s %.80q is not a Kubernetes name", arg[0], arg[1])
		}
	}
	return nil
}

// isStatic reports whether the UID is the hash that a kubelet gives a static
// pod. Contrail knows such a pod by its mirror's UID, which the node never sees.
func (p Pod) isStatic() bool { return p.UID != "" && !p.hasUUID() }

// hasUUID reports whether the UID is known and the API server's, and so the uuid of the pod's VM.
func (p Pod) hasUUID() bool { return vrouter.IsUUID(p.UID) }

// checkOwns refuses a VMI that is not shown to be the pod's. A name is no proof, so
// without a UID it takes the annotations that kube-manager gives a pod's VMI.
func (p Pod) checkOwns(vmi vrouter.Port, annotations map[string]string) error {
	if !p.hasUUID() && (annotations["namespace"] != p.Namespace || annotations["name"] != p.Name) {
		return fault.Advise(fault.New(fault.TryLater, "VM %s has the pod's name, but its VMI %s is not annotated as this pod's", vmi.VMID, vmi.ID),
			"read kube-manager's log; if it did not make that VM, rename the pod or the VM")
	}
	return p.checkVM(vmi.VMID)
}

// checkVM refuses the VM of another pod with the same name.
func (p Pod) checkVM(vm string) error {
	if !p.hasUUID() || vm == p.UID {
		return nil
	}
	another := fault.New(fault.TryLater, "Contrail has another pod of this name: its VM is %s, and this pod's UID is %s", vm, p.UID)
	return fault.Advise(missingPod{another}, "unless this pod has been deleted, check that the Kubernetes manager runs")
}
