package testbed

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/containernetworking/plugins/pkg/netlinksafe"
	"github.com/containernetworking/plugins/pkg/ns"
	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/test/contrailsim"
)

const netnsDir = "/var/run/netns"

// Sandbox is a pod's network namespace, as a container runtime makes it.
type Sandbox struct {
	Pod         contrailsim.Pod
	ContainerID string
	Netns       string // the path on which the namespace is mounted
	// Netlink works inside the namespace, until Destroy.
	Netlink *netlink.Handle
	// OmitUID leaves K8S_POD_UID out of CNI_ARGS, as dockershim does.
	OmitUID bool

	node    *Node
	destroy func() error
}

// AddPod has the simulated manager create the pod, and makes a sandbox for it.
func (n *Node) AddPod(pod contrailsim.Pod) (*Sandbox, error) {
	pod, err := n.Sim.AddPod(pod)
	if err != nil {
		return nil, err
	}
	return n.NewSandbox(pod)
}

// NewSandbox makes a sandbox and tells Contrail nothing. The pod may have
// another sandbox, or be unknown to Contrail. With the zero Pod, the container
// is not a Kubernetes one and gets no CNI_ARGS.
func (n *Node) NewSandbox(pod contrailsim.Pod) (*Sandbox, error) {
	id := make([]byte, 32)
	_, _ = rand.Read(id) // documented never to fail
	s := &Sandbox{Pod: pod, ContainerID: hex.EncodeToString(id), node: n}
	s.Netns = netnsDir + "/cni-" + s.ContainerID[:12]
	s.destroy = sync.OnceValue(s.remove)

	namespace, err := ns.TempNetNS()
	if err != nil {
		return nil, fmt.Errorf("make a network namespace: %w", err)
	}
	defer namespace.Close()
	if err := errors.Join(os.MkdirAll(netnsDir, 0o755), os.WriteFile(s.Netns, nil, 0o444)); err != nil {
		return nil, err
	}
	if err := bind(fmt.Sprintf("/proc/self/fd/%d", namespace.Fd()), s.Netns); err != nil {
		return nil, err
	}
	if s.Netlink, err = netlink.NewHandleAt(netns.NsHandle(namespace.Fd()), unix.NETLINK_ROUTE); err != nil {
		return nil, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.sandboxes = append(n.sandboxes, s)
	return s, nil
}

// Destroy removes the namespace with no DEL. Its links, and their host ends,
// are gone when it returns. A second call does nothing.
func (s *Sandbox) Destroy() error { return s.destroy() }

func (s *Sandbox) remove() error {
	s.node.mu.Lock()
	s.node.sandboxes = slices.DeleteFunc(s.node.sandboxes, func(other *Sandbox) bool { return other == s })
	s.node.mu.Unlock()
	defer s.Netlink.Close()

	// The kernel would delete the links too, but at a time of its choosing.
	links, err := netlinksafe.Handle{Handle: s.Netlink}.LinkList()
	errs := []error{err}
	for _, link := range links {
		if link.Type() == "veth" || link.Type() == "macvlan" {
			if err := s.Netlink.LinkDel(link); !errors.Is(err, unix.ENODEV) {
				errs = append(errs, err)
			}
		}
	}
	return errors.Join(append(errs, unix.Unmount(s.Netns, unix.MNT_DETACH), os.Remove(s.Netns))...)
}

// Do calls f on a thread that is inside the namespace. Sockets that f opens stay there.
func (s *Sandbox) Do(f func() error) error {
	return ns.WithNetNSPath(s.Netns, func(ns.NetNS) error { return f() })
}

// HostLink returns the host's end of the sandbox's veth of this name.
func (s *Sandbox) HostLink(ifName string) (netlink.Link, error) {
	link, err := s.Netlink.LinkByName(ifName)
	if err != nil {
		return nil, fmt.Errorf("%s in %s: %w", ifName, s, err)
	}
	return netlink.LinkByIndex(link.Attrs().ParentIndex)
}

func (s *Sandbox) String() string {
	return fmt.Sprintf("%s/%s (%.12s)", s.Pod.Namespace, s.Pod.Name, s.ContainerID)
}

func (s *Sandbox) args() [][2]string {
	if s.Pod.Name == "" {
		return nil
	}
	args := [][2]string{
		{"IgnoreUnknown", "1"}, {"K8S_POD_NAMESPACE", s.Pod.Namespace},
		{"K8S_POD_NAME", s.Pod.Name}, {"K8S_POD_INFRA_CONTAINER_ID", s.ContainerID},
	}
	if s.OmitUID || s.Pod.UID == "" {
		return args
	}
	return append(args, [2]string{"K8S_POD_UID", s.Pod.RuntimeUID()})
}

// Args returns the CNI_ARGS that a runtime sends for the sandbox.
func (s *Sandbox) Args() string {
	var pairs []string
	for _, arg := range s.args() {
		pairs = append(pairs, arg[0]+"="+arg[1])
	}
	return strings.Join(pairs, ";")
}
