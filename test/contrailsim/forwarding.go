package contrailsim

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/opencontrail/cni/test/contrailsim/internal/datapath"
)

// Forwarding is a network's forwarding_mode. The zero value leaves it unset,
// which behaves as L2L3.
type Forwarding string

// The forwarding modes.
const (
	// L3 routes everything. vRouter answers ARP and neighbour solicitations with
	// its own MAC, and a frame for a pod's MAC is lost.
	L3 Forwarding = "l3"
	// L2L3 bridges between pods, and has a gateway.
	L2L3 Forwarding = "l2_l3"
	// L2 only bridges. The gateway never answers.
	L2 Forwarding = "l2"
)

func (f Forwarding) bridges() bool { return f != L3 }
func (f Forwarding) routes() bool  { return f != L2 }

func (f Forwarding) validate() error {
	if !slices.Contains([]Forwarding{"", L3, L2L3, L2}, f) {
		return fmt.Errorf("forwarding mode %q is not l3, l2_l3 or l2", f)
	}
	return nil
}

func (f Forwarding) datapathMode() datapath.Mode {
	return datapath.Mode{Routed: !f.bridges(), Gateway: f.routes()}
}

func forwardingOf(network *object) Forwarding {
	return property[networkProperties](network, propNetworkProperties).Forwarding
}

// SetForwarding changes the mode of the network with this uuid. Its ports are
// activated anew.
func (s *Sim) SetForwarding(networkID string, mode Forwarding) error {
	if err := mode.validate(); err != nil {
		return err
	}
	if err := s.SetProperty(networkID, propNetworkProperties, encode(networkProperties{Forwarding: mode})); err != nil {
		return err
	}
	if s.datapath == nil {
		return nil
	}
	return s.datapath.SetMode(networkID, mode.datapathMode())
}

// SilenceGateway is a fault: the gateway of the network with this uuid stops
// answering and routing, while the config and the agent say that it does both.
func (s *Sim) SilenceGateway(networkID string) error { return s.datapath.RemoveGateway(networkID) }

// Announcement is a gratuitous ARP or an unsolicited neighbour advertisement.
type Announcement struct {
	Addr netip.Addr
	// Forwarded is false if the port did not forward yet, so that nobody heard it.
	Forwarded bool
}

// Announcements lists those that pods have sent from a MAC, oldest first. It
// needs the datapath. When it returns, the neighbours have heard the forwarded ones.
func (s *Sim) Announcements(mac string) []Announcement {
	var list []Announcement
	for _, heard := range s.datapath.Announcements(strings.ToLower(mac)) {
		list = append(list, Announcement(heard))
	}
	return list
}
