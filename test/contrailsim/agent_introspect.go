package contrailsim

import (
	"fmt"
	"html"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// introspect serves a few of the agent's pages, each with a few of its fields.
func (a *Agent) introspect(req Request) reply {
	query, _ := url.ParseQuery(req.Query)
	var page string
	switch req.Path {
	case "/Snh_ItfReq":
		entries := a.interfaceEntry(query.Get("uuid"))
		if query.Get("type") == "physical" {
			entries = []string{a.fabricEntry()}
		}
		page = paged("ItfResp", list("itf_list", "ItfSandeshData", entries...))
	case "/Snh_ShowIFMapAgentReq":
		var objects []string
		switch query.Get("table_name") {
		case kindVM:
			objects = a.vmObjects(query.Get("node_sub_string"))
		case kindVirtualDNS:
			objects = a.virtualDNSObjects(query.Get("node_sub_string"))
		}
		page = element("ShowIFMapAgentResp", "sandesh", list("table_data", "element", objects...))
	case "/Snh_VnListReq":
		page = paged("VnListResp", list("vn_list", "VnSandeshData", a.networkEntries(query)...))
	case "/Snh_VrfListReq":
		page = paged("VrfListResp", list("vrf_list", "VrfSandeshData", a.instanceEntries(query.Get("name"))...))
	case "/Snh_Inet4UcRouteReq":
		page = paged("Inet4UcRouteResp", list("route_list", "RouteUcSandeshData", a.routeEntry(query)...))
	case "/Snh_Inet6UcRouteReq":
		page = paged("Inet6UcRouteResp", list("route_list", "RouteUcSandeshData", a.routeEntry(query)...))
	case "/Snh_PingReq":
		page = a.pingPage(query)
	case "/Snh_NextKFlowReq":
		page = a.flowTablePage(query)
	case "/Snh_KFlowReq":
		page = a.flowEntryPage(query)
	case "/Snh_FetchFlowRecord":
		page = a.flowRecordPage(query)
	case "/Snh_KDropStatsReq":
		page = a.dropsPage()
	case "/Snh_SandeshUVECacheReq":
		var cached string
		if query.Get("x") == "NodeStatus" {
			process := list("connection_infos", "ConnectionInfo", a.controlNodeEntry())
			cached = element("NodeStatusUVE", "sandesh", list("process_status", "ProcessStatus", process))
		}
		page = element("__NodeStatusUVE_list", "slist", cached+element("SandeshUVECacheResp", "sandesh", ""))
	default:
		return reply{status: http.StatusNotFound}
	}
	const stylesheet = `<?xml-stylesheet type="text/xsl" href="/universal_parse.xsl"?>`
	return reply{http.StatusOK, http.Header{"Content-Type": {"text/xml"}}, stylesheet + page}
}

func (a *Agent) networkEntries(query url.Values) (entries []string) {
	a.sim.mu.Lock()
	defer a.sim.mu.Unlock()
	if query.Has("uuid") {
		network := a.sim.store.get(kindNetwork, query.Get("uuid"))
		if network == nil || !a.knowsNetwork(network) {
			return nil
		}
		return []string{networkEntry(network)}
	}
	for _, network := range a.knownNetworks() {
		if strings.Contains(network.fullName(), query.Get("name")) {
			entries = append(entries, networkEntry(network))
		}
	}
	return entries
}

func networkEntry(network *object) string {
	var subnets []string
	for _, p := range network.pools {
		subnets = append(subnets, text("ip_prefix", p.Prefix.Addr().String())+element("prefix_len", "i32", fmt.Sprint(p.Prefix.Bits())))
	}
	mode := forwardingOf(network)
	fields := []string{
		text("name", network.fullName()),
		text("uuid", network.id),
		list("ipam_data", "VnIpamData", subnets...),
		boolean("layer2_forwarding", mode.bridges()),
		boolean("ipv4_forwarding", mode.routes()),
		boolean("bridging", mode.bridges()),
	}
	return strings.Join(fields, "")
}

func (a *Agent) fabricEntry() string {
	transport := "Ethernet"
	if a.dpdk {
		transport = "PMD"
	}
	return text("name", "fabric0") + text("type", "eth") + text("transport", transport)
}

// vmObjects describes each VM whose config the agent has, and whose name holds the text.
func (a *Agent) vmObjects(part string) (objects []string) {
	a.sim.mu.Lock()
	defer a.sim.mu.Unlock()
	for _, id := range slices.Sorted(maps.Keys(a.sim.store.byID)) {
		if vm := a.sim.store.byID[id]; vm.kind == kindVM && a.knows(vm) && strings.Contains(vm.fullName(), part) {
			objects = append(objects, html.EscapeString(fmt.Sprintf(vmObject, vm.fullName(), id)))
		}
	}
	return objects
}

const vmObject = `
		type:virtual-machine
			name:%[1]s

			id-perms
				uuid
					Uuid : %[2]s

			display-name:%[1]s

Adjacencies:
`

func (a *Agent) controlNodeEntry() string {
	a.sim.mu.Lock()
	defer a.sim.mu.Unlock()
	status := "Up"
	if a.frozen != nil {
		status = "Down"
	}
	return text("type", "XMPP") + text("name", "control-node:192.0.2.11") + text("status", status)
}
