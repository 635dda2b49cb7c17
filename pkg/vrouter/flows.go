package vrouter

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
)

// FlowKey names one direction of a connection.
type FlowKey struct {
	NextHop             int // that of the port which the packets come from, or else go to
	Protocol            uint8
	Source, Destination netip.AddrPort
}

// The actions of a Flow. Any other drops, as does the flow of a TCP connection that has ended.
const (
	FlowForward   = "FORWARD"
	FlowTranslate = "NAT"
	FlowHold      = "HOLD" // until the agent has decided
)

// Flow is an entry of the table by which vRouter forwards.
type Flow struct {
	FlowKey
	Index    int
	Reverse  int // the index of the other direction, or -1
	Action   string
	DropCode string // short, such as FwPolicy; the Decision says more

	Packets, Bytes uint64
}

// Passes reports whether vRouter sends the flow's packets on.
func (f Flow) Passes() bool { return f.Action == FlowForward || f.Action == FlowTranslate }

// flowPage has signed numbers, since the agent prints some unsigned ones so.
type flowPage struct {
	Next    int `xml:"flow_handle"`
	Entries []struct {
		Index           int    `xml:"index"`
		Reverse         int    `xml:"rflow"`
		NextHop         int    `xml:"nhid"`
		Protocol        int    `xml:"proto"`
		Source          string `xml:"sip"`
		SourcePort      int    `xml:"sport"`
		Destination     string `xml:"dip"`
		DestinationPort int    `xml:"dport"`
		Action          string `xml:"action"`
		DropCode        string `xml:"drop_reason"`
		Packets         int64  `xml:"pkts"`
		HighPackets     uint64 `xml:"oflow_packets"`
		Bytes           int64  `xml:"bytes"`
		HighBytes       uint64 `xml:"oflow_bytes"`
	} `xml:"flow_list>list>KFlowInfo"`
}

func (i *Introspect) readFlows(ctx context.Context, page string) (flows []Flow, next int, err error) {
	var read flowPage
	if err := i.readRecord(ctx, page, "KFlowResp", "ErrResp", &read); err != nil {
		return nil, 0, err
	}
	for _, e := range read.Entries {
		source, sourceErr := netip.ParseAddr(e.Source)
		destination, destinationErr := netip.ParseAddr(e.Destination)
		if err := errors.Join(sourceErr, destinationErr); err != nil {
			return nil, 0, i.unreadable(page, err)
		}
		key := FlowKey{
			NextHop: e.NextHop, Protocol: uint8(e.Protocol),
			Source:      netip.AddrPortFrom(source, uint16(e.SourcePort)),
			Destination: netip.AddrPortFrom(destination, uint16(e.DestinationPort)),
		}
		flows = append(flows, Flow{
			FlowKey: key, Index: e.Index, Reverse: e.Reverse, Action: e.Action, DropCode: e.DropCode,
			Packets: e.HighPackets<<32 | uint64(uint32(e.Packets)),
			Bytes:   e.HighBytes<<32 | uint64(uint32(e.Bytes)),
		})
	}
	return flows, read.Next, nil
}

// Flows reads up to 100 flows, from an index on. Begin with 0, and go on with next until that is 0.
//
// This is the datapath's table. The agent's own, Snh_FetchAllFlowRecords, takes
// eight times the text for each flow, and no flow is set up while a page of it is written.
func (i *Introspect) Flows(ctx context.Context, from int) (flows []Flow, next int, err error) {
	page := fmt.Sprintf("/Snh_NextKFlowReq?flow_handle=%d", from)
	flows, next, err = i.readFlows(ctx, page)
	if next != 0 && next <= from {
		return nil, 0, i.fail(page, ErrBadReply, fmt.Errorf("the next page begins at %d", next))
	}
	return flows, next, err
}

// FlowAt reads the flow at an index. If there is none, the answer is ErrNotFound.
func (i *Introspect) FlowAt(ctx context.Context, index int) (Flow, error) {
	page := fmt.Sprintf("/Snh_KFlowReq?flow_idx=%d", index)
	if index < 0 { // the agent would list the table
		return Flow{}, i.fail(page, ErrNotFound, nil)
	}
	flows, _, err := i.readFlows(ctx, page)
	switch {
	case err != nil:
		return Flow{}, err
	case len(flows) != 1:
		return Flow{}, i.fail(page, ErrBadReply, fmt.Errorf("it has %d flows", len(flows)))
	}
	return flows[0], nil
}
