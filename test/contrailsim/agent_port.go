package contrailsim

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"time"
)

const (
	typeVM        = 0
	typeNamespace = 1
	typeRemote    = 2

	staleAfterSync = time.Minute
)

// portPost is the body of POST /port, and the content of a port file.
type portPost struct {
	ID          string `json:"id"`
	VM          string `json:"instance-id"`
	Network     string `json:"vn-id"`
	Project     string `json:"vm-project-id"`
	DisplayName string `json:"display-name"`
	Link        string `json:"system-name"`
	IP          string `json:"ip-address"`
	IP6         string `json:"ip6-address"`
	MAC         string `json:"mac-address"`
	Type        int    `json:"type"`
	RxVLAN      int    `json:"rx-vlan-id"`
	TxVLAN      int    `json:"tx-vlan-id"`

	subscribed bool
	syncs      int // the number of /syncports calls before its latest POST
}

func (a *Agent) parsePort(body []byte) (*portPost, error) {
	p := &portPost{}
	err := decodeStrict(body, p, "id", "instance-id", "vn-id", "vm-project-id", "display-name", "system-name",
		"ip-address", "ip6-address", "mac-address", "type", "rx-vlan-id", "tx-vlan-id")
	if err != nil {
		return nil, err
	}
	p.ID, p.VM, p.Network, p.Project = asUUID(p.ID), asUUID(p.VM), asUUID(p.Network), asUUID(p.Project)
	_, err4 := netip.ParseAddr(p.IP)
	_, err6 := netip.ParseAddr(p.IP6)
	mac, errMAC := net.ParseMAC(p.MAC)
	old := a.sim.Release == R32
	switch {
	case p.Type != typeNamespace && p.Type != typeRemote && p.Network == nilUUID:
		return nil, errors.New("invalid VN uuid")
	case old && err4 != nil && err6 != nil:
		return nil, errors.New("neither IPv4 nor IPv6 address is correct")
	case errMAC != nil || len(mac) != 6 || !old && bytes.Equal(mac, make([]byte, 6)):
		return nil, errors.New("invalid MAC, Use xx:xx:xx:xx:xx:xx format")
	case p.RxVLAN != noVLAN && p.TxVLAN == noVLAN-1:
		return nil, errors.New("invalid request. RX (isolated) vlan set, but TX vlan not set")
	}
	return p, nil
}

func (a *Agent) postPort(_ []string, body []byte) reply {
	old := a.sim.Release == R32
	var elements []json.RawMessage
	isArray := json.Unmarshal(body, &elements) == nil && elements != nil
	if !isArray {
		elements = []json.RawMessage{body}
	}
	var posts []*portPost
	for _, element := range elements {
		post, err := a.parsePort(element)
		if err != nil && isArray && !old {
			return agentOK() // and nothing was done
		} else if err != nil {
			return agentRefuses(err)
		}
		posts = append(posts, post)
	}
	for _, post := range posts {
		// From release 4, a failed write drops the port and still gives 200.
		if err := writeOnce(filepath.Join(a.dir, post.ID), post); err == nil {
			a.addPort(post)
		} else if old {
			return agentRefuses(err)
		}
	}
	return agentOK()
}

func (a *Agent) addPort(post *portPost) {
	if old := a.ports[post.ID]; old != nil && old.VM != post.VM {
		a.dropPort(old)
	}
	// For a port that is known, the body of a new POST is ignored.
	if a.ports[post.ID] == nil {
		a.ports[post.ID] = post
		a.after(a.timing.Subscribe, func() {
			if post.Type != typeNamespace && a.ports[post.ID] == post {
				post.subscribed = true
				a.subscribe(post.VM, +1)
			}
		})
	}
	held := a.ports[post.ID]
	held.syncs = a.syncs
	a.addInterface(held.ID, held.Link, held)
}

func (a *Agent) dropPort(post *portPost) {
	delete(a.ports, post.ID)
	a.deleteInterface(post.ID)
	if post.subscribed {
		a.enqueue(post.ID, 0, func() { a.subscribe(post.VM, -1) })
	}
}

func (a *Agent) deletePort(ids []string, _ []byte) reply {
	if post := a.ports[ids[0]]; post != nil {
		a.dropPort(post)
	}
	removeFile(filepath.Join(a.dir, ids[0]))
	return agentOK()
}

func (a *Agent) syncPorts([]string, []byte) reply {
	a.syncs++
	syncs := a.syncs
	a.after(staleAfterSync, func() {
		for id, post := range a.ports {
			if post.Type != typeNamespace && post.syncs < syncs {
				a.deletePort([]string{id}, nil)
			}
		}
	})
	return agentOK()
}

func (a *Agent) getPort(ids []string, _ []byte) reply {
	if post := a.ports[ids[0]]; post != nil && a.sim.Release == R32 {
		return agentReply(post)
	}
	if status, ok := a.status(ids[0]); ok && a.sim.Release != R32 {
		return agentReply(status)
	}
	return agentNotFound()
}

// portStatus answers GET /port and GET /vm from release 4.
type portStatus struct {
	ID        string     `json:"id"`
	VM        string     `json:"instance-id"`
	Network   string     `json:"vn-id"`
	Project   string     `json:"vm-project-id"`
	MAC       string     `json:"mac-address"`
	Link      string     `json:"system-name"`
	RxVLAN    int        `json:"rx-vlan-id"`
	TxVLAN    int        `json:"tx-vlan-id"`
	VhostMode int        `json:"vhostuser-mode"`
	IP        netip.Addr `json:"ip-address,omitzero"`
	PrefixLen int        `json:"plen,omitzero"`
	DNS       netip.Addr `json:"dns-server,omitzero"`
	Gateway   netip.Addr `json:"gateway,omitzero"`
	OldIP6    netip.Addr `json:"ip6-address,omitzero"`
	IP6       netip.Addr `json:"v6-ip-address,omitzero"`
	DNS6      netip.Addr `json:"v6-dns-server,omitzero"`
	Gateway6  netip.Addr `json:"v6-gateway,omitzero"`
	Author    string     `json:"author"`
	Time      string     `json:"time"`
}

func (a *Agent) status(id string) (portStatus, bool) {
	r, ok := a.resolve(id)
	if !ok {
		return portStatus{}, false
	}
	s := portStatus{
		ID: id, VM: r.vm.id, Network: r.network.id, Project: nilUUID, MAC: r.mac, Link: r.name,
		RxVLAN: vlanID(r.vlan), TxVLAN: vlanID(r.vlan),
		Author: "contrail-vrouter-agent", Time: fmt.Sprint(time.Now().Unix()/3600, time.Now().UTC().Format(":04:05.000000")),
	}
	if r.post != nil {
		s.Project = r.post.Project
	}
	if p := r.v4.pool; p != nil {
		s.IP, s.PrefixLen, s.DNS, s.Gateway = r.v4.addr, p.Prefix.Bits(), p.DNS, p.Gateway
	}
	switch p := r.v6.pool; {
	case a.sim.Release == R41 && p == nil:
		s.OldIP6 = netip.IPv6Unspecified()
	case a.sim.Release == R41:
		s.OldIP6 = r.v6.addr
	case p != nil:
		s.IP6, s.DNS6, s.Gateway6 = r.v6.addr, p.DNS, p.Gateway
	}
	return s, true
}

func vlanID(tag int) int {
	if tag == 0 {
		return noVLAN
	}
	return tag
}

// writeOnce writes a port file as the agent does: in place, and never over one
// that exists.
func writeOnce(path string, content any) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	err := os.WriteFile(path, encode(content), 0o644)
	if err != nil {
		removeFile(path)
	}
	return err
}

// removeFile ignores failure, of which the agent tells no client.
func removeFile(path string) {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		_ = os.Remove(path)
	}
}
