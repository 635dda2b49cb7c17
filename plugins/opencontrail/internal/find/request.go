package find

import (
	"net"
	"net/netip"
	"strings"

	"github.com/opencontrail/cni/pkg/netconf"
	"github.com/opencontrail/cni/pkg/vrouter"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/fault"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/state"
)

// Request is what the runtime says about the container.
type Request struct {
	Key state.Key
	Pod Pod

	// A fixed address can be asked of the source that creates its own objects.
	IPs []netip.Addr
	MAC net.HardwareAddr
}

// Pod identifies a Kubernetes pod. Any part may be missing.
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
func (p Pod) isStatic() bool { return p.UID != "" && !vrouter.IsUUID(p.UID) }

// checkVM refuses the VM of another pod with the same name.
func (p Pod) checkVM(vm string) error {
	if !vrouter.IsUUID(p.UID) || vm == p.UID {
		return nil
	}
	return fault.Advise(fault.New(fault.TryLater, "Contrail has another pod of this name: its VM is %s, and this pod's UID is %s", vm, p.UID),
		"unless this pod has been deleted, check that the Kubernetes manager runs")
}
