package contrailsim

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// interfaceState is what the agent's page of interfaces says of one.
type interfaceState struct {
	link         string
	subInterface bool
	// faults are the agent's words for what keeps the whole interface inactive.
	faults           []string
	bridges, routes  bool
	hasIPv4, hasIPv6 bool

	instance  string
	v4, v6    netip.Addr
	linkLocal netip.Addr
	floating  []netip.Addr
	nextHop   int // 0 unless it is active
}

func (a *Agent) interfaceEntry(id string) []string {
	state, found := a.interfaceState(id)
	if !found {
		return nil
	}
	policy := "Disable"
	if state.routes {
		policy = "Enable"
	}
	l3 := slices.Concat(state.faults, unless(state.routes, "l3-disabled"))
	ipv4 := slices.Concat(l3, unless(state.hasIPv4, "no-ipv4-addr"))
	ipv6 := slices.Concat(l3, unless(state.hasIPv6, "no-ipv6-addr"))
	l2 := slices.Concat(state.faults, unless(state.bridges, "l2-disabled"))
	var whole []string
	if len(ipv4) > 0 && len(ipv6) > 0 && len(l2) > 0 {
		whole = slices.Concat(state.faults, []string{"ipv4_inactive", "ipv6_inactive", "l2_inactive"})
	}
	fields := []string{
		text("name", state.link),
		text("uuid", id),
		text("active", activity("Active", "Inactive", whole)),
		text("ipv4_active", activity("Active", "Ipv4 Inactive", ipv4)),
		text("l2_active", activity("L2 Active", "L2 Inactive", l2)),
		text("ip6_active", activity("Active", "Ipv6 Inactive", ipv6)),
		text("vrf_name", cmp.Or(state.instance, "--ERROR--")),
		text("ip_addr", cmp.Or(state.v4, netip.IPv4Unspecified()).String()),
		floatingIPList(state.floating),
		text("mdata_ip_addr", cmp.Or(state.linkLocal, netip.IPv4Unspecified()).String()),
		text("ip6_addr", cmp.Or(state.v6, netip.IPv6Unspecified()).String()),
		text("policy", policy),
		number("flow_key_idx", "i32", state.nextHop),
	}
	return []string{strings.Join(fields, "")}
}

// floatingIPList has only the address of each.
func floatingIPList(addresses []netip.Addr) string {
	var entries []string
	for _, address := range addresses {
		entries = append(entries, text("ip_addr", address.String()))
	}
	return list("fip_list", "FloatingIpSandeshList", entries...)
}

func (a *Agent) interfaceState(id string) (state interfaceState, found bool) {
	state, found = a.configuredState(id)
	if found && !state.subInterface {
		state.faults = append(state.faults, a.linkFaults(state)...)
	}
	if len(state.faults) > 0 {
		state.nextHop = 0
	}
	return state, found
}

func (a *Agent) configuredState(id string) (state interfaceState, found bool) {
	a.sim.mu.Lock()
	defer a.sim.mu.Unlock()
	r, _ := a.resolve(id)
	v := cmp.Or(r.vif, a.lingering[id])
	if v == nil {
		return interfaceState{}, false
	}
	state = interfaceState{link: v.name, subInterface: r.vlan != 0}
	state.hasIPv4 = r.v4.addr.IsValid() || v.post != nil && isAddress(v.post.IP)
	state.hasIPv6 = r.v6.addr.IsValid() || v.post != nil && isAddress(v.post.IP6)
	if configured := r.mac != ""; !configured {
		state.faults = []string{"vn-null", "vrf-null"}
		return state, true
	}
	mode := forwardingOf(r.network)
	state.bridges, state.routes = mode.bridges(), mode.routes()
	state.v4, state.v6 = r.v4.addr, r.v6.addr
	for _, floating := range sorted(r.vmi.backRefs, kindFloatingIP) {
		if floating.address.IsValid() {
			state.floating = append(state.floating, floating.address)
		}
	}
	state.faults = unless(r.vmi.ref(kindRoutingInstance) != nil, "vrf-null")
	if len(state.faults) == 0 {
		state.instance, state.nextHop = instanceOf(r.network), a.numberOf(id)
		state.linkLocal = r.linkLocal().Address
	}
	return state, true
}

func isAddress(posted string) bool {
	addr, err := netip.ParseAddr(posted)
	return err == nil && !addr.IsUnspecified()
}

// linkFaults has the agent notice a link's carrier only when it starts to forward for it,
// since this page has the true state. That takes Timing.Activate.
func (a *Agent) linkFaults(state interfaceState) []string {
	link, err := netlink.LinkByName(state.link)
	if err != nil {
		return []string{"no-dev", "os-state-down"}
	}
	activating := len(state.faults) == 0 && a.sim.datapath != nil && !a.sim.datapath.Forwards(link)
	return unless(link.Attrs().RawFlags&unix.IFF_LOWER_UP != 0 && !activating, "os-state-down")
}

func unless(fine bool, reason string) []string {
	if fine {
		return nil
	}
	return []string{reason}
}

func activity(active, inactive string, reasons []string) string {
	if len(reasons) == 0 {
		return active
	}
	return inactive + " < " + strings.Join(reasons, " ") + "  >"
}
