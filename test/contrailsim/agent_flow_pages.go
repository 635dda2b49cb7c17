package contrailsim

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Flow is an entry of the flow table. The simulated datapath sets up none: only a probe and AddFlows do.
type Flow struct {
	Protocol            int
	Source, Destination netip.AddrPort
	Packets             int
	// DeniedBy is the full name of the firewall policy that drops it, if one does.
	DeniedBy string

	nextHop int
}

// flowsToAPage is the real agent's number.
const flowsToAPage = 100

// AddFlows appends flows to the table, as those of a port.
func (a *Agent) AddFlows(vmi string, flows ...Flow) {
	a.sim.mu.Lock()
	defer a.sim.mu.Unlock()
	for _, f := range flows {
		f.nextHop = a.numberOf(vmi)
		a.flows = append(a.flows, f)
	}
}

// pingPage lets every probe pass, since the simulator has no policies.
func (a *Agent) pingPage(query url.Values) string {
	probe := flowIn(query, "source_ip", "source_port", "dest_ip", "dest_port")
	port, found := a.portAt(query.Get("vrf_name"), probe.Source.Addr())
	if !found {
		return element("PingErrResp", "sandesh", text("error_response", "VM not present on this server"))
	}
	probe.nextHop, probe.Packets = port.nextHop, 1
	a.sim.mu.Lock()
	defer a.sim.mu.Unlock()
	a.flows = append(a.flows, probe)
	return element("__PingResp_list", "slist", element("PingResp", "sandesh", text("resp", "Success")))
}

func flowIn(query url.Values, source, sourcePort, destination, destinationPort string) Flow {
	end := func(address, port string) netip.AddrPort {
		addr, _ := netip.ParseAddr(query.Get(address))
		return netip.AddrPortFrom(addr, uint16(numberIn(query, port)))
	}
	return Flow{Protocol: numberIn(query, "protocol"), Source: end(source, sourcePort), Destination: end(destination, destinationPort)}
}

func (a *Agent) flowTablePage(query url.Values) string {
	a.sim.mu.Lock()
	defer a.sim.mu.Unlock()
	var entries []string
	index := numberIn(query, "flow_handle")
	for ; index < len(a.flows) && len(entries) < flowsToAPage; index++ {
		entries = append(entries, a.flows[index].entry(index))
	}
	if len(entries) < flowsToAPage {
		index = 0
	}
	return element("KFlowResp", "sandesh", list("flow_list", "KFlowInfo", entries...)+number("flow_handle", "string", index))
}

func (a *Agent) flowEntryPage(query url.Values) string {
	a.sim.mu.Lock()
	defer a.sim.mu.Unlock()
	index := numberIn(query, "flow_idx")
	if index < 0 || index >= len(a.flows) {
		return element("ErrResp", "sandesh", "")
	}
	return element("KFlowResp", "sandesh", list("flow_list", "KFlowInfo", a.flows[index].entry(index))+text("flow_handle", ""))
}

// entry has every field of the real one, so that a page of the table is as long.
func (f Flow) entry(index int) string {
	action, reason := "FORWARD", ""
	if f.DeniedBy != "" {
		action, reason = "DROP", text("drop_reason", "FwPolicy")
	}
	return strings.Join([]string{
		number("index", "i32", index), number("rflow", "i32", -1),
		text("sip", f.Source.Addr().String()), number("sport", "i32", int(f.Source.Port())),
		text("dip", f.Destination.Addr().String()), number("dport", "i32", int(f.Destination.Port())),
		number("proto", "byte", f.Protocol), number("vrf_id", "i16", 2), text("action", action), text("flags", " ACTIVE "),
		number("d_vrf_id", "i16", 0), number("bytes", "i32", 74*f.Packets), number("pkts", "i32", f.Packets),
		number("insight", "i32", 0), number("nhid", "i32", f.nextHop), number("underlay_udp_sport", "u16", 53584),
		text("tcp_flags", ""), reason, number("ttl", "u16", 0), number("qos_id", "i16", -1), number("gen_id", "i16", 1),
		number("tcp_seq", "u16", 0), number("oflow_bytes", "u16", 0), number("oflow_packets", "u16", 0), number("underlay_gw_index", "i16", -1),
	}, "")
}

func (a *Agent) flowRecordPage(query url.Values) string {
	key := flowIn(query, "sip", "src_port", "dip", "dst_port")
	a.sim.mu.Lock()
	defer a.sim.mu.Unlock()
	index := slices.IndexFunc(a.flows, func(f Flow) bool {
		return f.nextHop == numberIn(query, "nh") && f.Protocol == key.Protocol && f.Source == key.Source && f.Destination == key.Destination
	})
	if index < 0 {
		return element("FlowErrorResp", "sandesh", "")
	}
	const pass, deny = 32, 8
	action, verdict := pass, ""
	if policy := a.flows[index].DeniedBy; policy != "" {
		action = deny
		verdict = text("drop_reason", "Flow drop Firewall Policy") + text("fw_policy_match", policy+":"+nilUUID)
	}
	fields := number("flow_handle", "i32", index) + number("action", "i32", action) + text("short_flow", "no") + text("reverse_flow", "no") +
		record("policy_set", "FlowAclInfo", number("action", "i32", action)) + verdict
	return element("FlowRecordResp", "sandesh", record("record", "SandeshFlowData", fields))
}
