// Package flows lists a vRouter's flows for a person, and says why one is dropped.
// It builds for any system, since kubectl opencontrail prints what the nodes have listed.
package flows

import (
	"fmt"
	"net/netip"
)

// Flow is one direction of a connection. Its JSON form is a line of opencontrail flows --json.
type Flow struct {
	Node        string  `json:"node,omitempty"` // only kubectl opencontrail knows it
	Protocol    string  `json:"protocol"`       // tcp, udp, icmp, icmpv6, sctp, or a number
	Source      End     `json:"source"`
	Destination End     `json:"destination"`
	Verdict     Verdict `json:"verdict"`
	Reason      string  `json:"reason,omitempty"` // what drops it
	Translated  bool    `json:"translated,omitempty"`
	Packets     uint64  `json:"packets"`
	Bytes       uint64  `json:"bytes"`
}

// Verdict is what vRouter does with a flow's packets.
type Verdict string

// The verdicts.
const (
	Pass Verdict = "pass"
	Drop Verdict = "drop"
	Hold Verdict = "hold" // the agent has not decided yet
)

// End is where a flow comes from, or where it goes.
type End struct {
	Address netip.Addr `json:"address"`
	Port    uint16     `json:"port,omitempty"`
	Name    string     `json:"name,omitempty"` // of the pod or Service that has the address, if it is known
}

func (e End) String() string {
	switch {
	case e.Name != "" && e.Port != 0:
		return fmt.Sprintf("%s:%d", e.Name, e.Port)
	case e.Name != "":
		return e.Name
	case e.Port != 0:
		return netip.AddrPortFrom(e.Address, e.Port).String()
	}
	return e.Address.String()
}
