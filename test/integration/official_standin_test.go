package integration

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"github.com/containernetworking/cni/pkg/types"
	types100 "github.com/containernetworking/cni/pkg/types/100"
	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// This file stands in for the official plugin, by leaving what its ADD leaves.

const (
	officialVMDir    = testbed.PortsDir + "/vm"
	officialCacheDir = testbed.PortsDir + "/multus"
)

// vmPost is the body of POST /vm, and the content of the official plugin's file.
type vmPost struct {
	Time        string `json:"time"`
	ContainerID string `json:"vm-id"`
	VM          string `json:"vm-uuid"`
	VMName      string `json:"vm-name"`
	HostLink    string `json:"host-ifname"`
	IfName      string `json:"vm-ifname"`
	Netns       string `json:"vm-namespace"`
	Network     string `json:"vn-uuid,omitempty"`
	VMI         string `json:"vmi-uuid,omitempty"`
}

// oldPod is a sandbox that the official plugin has attached.
type oldPod struct {
	*testbed.Sandbox
	// These three are by interface index.
	files   []string
	links   []string
	results []*types100.Result

	entry string // its name under ports/vm
}

// attach gives a new pod an interface eth<i> on each of the networks, or one on the default network.
func (s officialSite) attach(t *testing.T, name string, networks ...string) *oldPod {
	t.Helper()
	pod := &oldPod{Sandbox: s.MustPod(t, name, networks...)}
	for i := range pod.Pod.Interfaces {
		s.attachInterface(t, pod, fmt.Sprint("eth", i))
	}
	return pod
}

// attachUnderMultus names further interfaces net<i>, and caches the agent's reply for them.
func (s officialSite) attachUnderMultus(t *testing.T, name string, networks ...string) *oldPod {
	t.Helper()
	pod := &oldPod{Sandbox: s.MustPod(t, name, networks...)}
	s.attachInterface(t, pod, "eth0")
	for i := 1; i < len(networks); i++ {
		s.attachInterface(t, pod, fmt.Sprint("net", i))
	}
	writeFile(t, filepath.Join(officialCacheDir, pod.entry), s.askAgent(t, http.MethodGet, "/vm-cfg/"+pod.entry, nil))
	return pod
}

func (s officialSite) attachInterface(t *testing.T, pod *oldPod, ifName string) {
	t.Helper()
	vmi, uid := pod.Pod.Interfaces[len(pod.files)], pod.Pod.UID
	post := vmPost{
		Time: time.Now().String(), ContainerID: pod.ContainerID, VM: uid, VMName: pod.Pod.Name,
		HostLink: "tap" + (ifName + "-" + uid)[:11], IfName: ifName, Netns: pod.Netns, Network: vmi.NetworkID, VMI: vmi.VMI,
	}
	pod.entry = uid
	switch s.Sim.Release {
	case contrailsim.R41:
		post.HostLink, post.Network, post.VMI = "tap"+uid[:11], "", ""
	case contrailsim.R2008:
		post.VMName = "k8s__" + pod.Pod.Namespace + "__" + pod.Pod.Name
		pod.entry = post.VMName
	}
	body, err := json.MarshalIndent(post, "", "\t")
	testbed.Must(t, err)
	file := filepath.Join(officialVMDir, pod.entry, post.VMI)

	result := resultFor(ifName, vmi)
	testbed.Must(t, addVeth(pod.Sandbox, post.HostLink, result))
	writeFile(t, file, body)
	s.askAgent(t, http.MethodPost, "/vm", body)
	pod.AssertRecovers(t, vmi.Addresses[0].Gateway) // the official ADD does not wait for its port
	pod.files = append(pod.files, file)
	pod.links = append(pod.links, post.HostLink)
	pod.results = append(pod.results, result)
}

// resultFor has no sandbox, no host link and no IPv6, and routes only through eth0.
func resultFor(ifName string, vmi contrailsim.Interface) *types100.Result {
	v4 := vmi.Addresses[0]
	address := net.IPNet{IP: v4.Prefix.Addr().AsSlice(), Mask: net.CIDRMask(v4.Prefix.Bits(), 32)}
	result := &types100.Result{
		CNIVersion: types100.ImplementedSpecVersion,
		Interfaces: []*types100.Interface{{Name: ifName, Mac: vmi.MAC}},
		IPs:        []*types100.IPConfig{{Interface: types100.Int(0), Address: address, Gateway: v4.Gateway.AsSlice()}},
		DNS:        types.DNS{Nameservers: []string{v4.DNS.String()}},
	}
	if ifName == "eth0" {
		result.Routes = []*types.Route{{Dst: net.IPNet{IP: net.IPv4zero, Mask: net.CIDRMask(0, 32)}, GW: v4.Gateway.AsSlice()}}
	}
	return result
}

func addVeth(s *testbed.Sandbox, hostName string, result *types100.Result) error {
	namespace, err := netns.GetFromPath(s.Netns)
	if err != nil {
		return err
	}
	defer namespace.Close()
	mac, err := net.ParseMAC(result.Interfaces[0].Mac)
	veth := netlink.NewVeth(netlink.NewLinkAttrs())
	veth.Name, veth.Flags = hostName, net.FlagUp
	veth.PeerName, veth.PeerHardwareAddr, veth.PeerNamespace = result.Interfaces[0].Name, mac, netlink.NsFd(namespace)
	if err := errors.Join(err, netlink.LinkAdd(veth)); err != nil {
		return err
	}
	link, err := s.Netlink.LinkByName(veth.PeerName)
	if err != nil {
		return err
	}
	err = errors.Join(s.Netlink.LinkSetUp(link), s.Netlink.AddrAdd(link, &netlink.Addr{IPNet: &result.IPs[0].Address}))
	for _, route := range result.Routes {
		err = errors.Join(err, s.Netlink.RouteAdd(&netlink.Route{LinkIndex: link.Attrs().Index, Gw: route.GW}))
	}
	return err
}

func (s officialSite) askAgent(t *testing.T, method, path string, body []byte) []byte {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, "http://"+s.Sim.Agent.Addr()+path, bytes.NewReader(body))
	testbed.Must(t, err)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	testbed.Must(t, err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s %s: %s %s %v", method, path, response.Status, reply, err)
	}
	return reply
}
