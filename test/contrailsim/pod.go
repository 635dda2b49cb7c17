package contrailsim

import (
	"net/netip"
	"path"
	"strings"
	"time"

	"github.com/google/uuid"
)

// Pod is a pod as the manager sees it. Only Name is required.
type Pod struct {
	// Cluster is set for a pod of another cluster that shares the vRouter, as nested ones do. It only names the VM.
	Cluster   string `json:"cluster,omitempty"`
	Namespace string `json:"namespace"` // default "default"
	Name      string `json:"name"`
	UID       string `json:"uid"` // the VM's uuid; default random

	// Static makes UID the mirror pod's, which the runtime never sees.
	Static bool `json:"static,omitempty"`
	// Unlinked leaves the VM off this node's virtual-router, as when the
	// manager does not find the node, so only a subscription brings its config.
	Unlinked bool `json:"unlinked,omitempty"`
	// ShortVMName makes the pod's name the VM's whole fq_name in release 3.2, as
	// kube-network-manager's master branch does. Its releases use domain:namespace:pod.
	ShortVMName bool `json:"shortVMName,omitempty"`
	// Delay is how long after AddPod the manager starts on the pod.
	Delay time.Duration `json:"delay,omitempty"`
	// Interfaces defaults to one on the default network. Several need 5.1.
	Interfaces []Interface `json:"interfaces"`
	// Networks is the pod's k8s.v1.cni.cncf.io/networks annotation, as a list of
	// [NAMESPACE/]NAME[@INTERFACE]. It adds interfaces: see DefineAttachment.
	Networks string `json:"networks,omitempty"`
}

// Interface is one VMI of a pod.
type Interface struct {
	Network string `json:"network"` // as in Network.Name; default the first network
	// Attachment is the "network" annotation. It defaults to "default" for the
	// first interface, and to the network's name for the others.
	Attachment string `json:"attachment,omitempty"`
	Name       string `json:"name,omitempty"` // the "interface" annotation, on 2008
	VLAN       int    `json:"vlan,omitempty"` // makes it a sub-interface, as in nested mode
	// Annotations, unless nil, replace those that the manager would write.
	Annotations []Annotation `json:"annotations,omitempty"`
	// The VMI's own routes and DHCP options, which no manager sets by itself.
	HostRoutes []Route      `json:"hostRoutes,omitempty"`
	Options    []DHCPOption `json:"options,omitempty"`

	// Delay is added to the pod's. AddressDelay holds back the last
	// instance-ip for longer still.
	Delay        time.Duration `json:"delay,omitempty"`
	AddressDelay time.Duration `json:"addressDelay,omitempty"`

	// The simulator fills in the rest, but keeps a VMI that is given.
	VMI       string    `json:"vmi"`
	NetworkID string    `json:"networkID"`
	MAC       string    `json:"mac"`
	Addresses []Address `json:"addresses"` // one, or with Network.DualStackPods one for each family, IPv4 first
}

// Address is an interface's address, with the facts of its subnet.
type Address struct {
	Prefix  netip.Prefix `json:"prefix"`
	Gateway netip.Addr   `json:"gateway"`
	DNS     netip.Addr   `json:"dns"`
}

// RuntimeUID returns the UID that the container runtime knows the pod by.
func (p Pod) RuntimeUID() string {
	if p.Static {
		return strings.ReplaceAll(uuid.NewMD5(uuid.Nil, []byte(p.UID)).String(), "-", "")
	}
	return p.UID
}

func (p Pod) key() string { return path.Join(p.Cluster, p.Namespace, p.Name) }
