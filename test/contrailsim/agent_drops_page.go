package contrailsim

import "fmt"

// dropReasons are the newest release's. The older ones differ in a few, which is not simulated.
var dropReasons = []string{
	"discard", "pull", "invalid_if", "arp_not_me", "invalid_arp", "trap_no_if", "nowhere_to_go",
	"flow_queue_limit_exceeded", "flow_no_memory", "flow_invalid_protocol", "flow_nat_no_rflow", "flow_action_drop",
	"flow_action_invalid", "flow_unusable", "flow_table_full", "interface_tx_discard", "interface_drop", "duplicated",
	"push", "ttl_exceeded", "invalid_nh", "invalid_label", "invalid_protocol", "interface_rx_discard",
	"invalid_mcast_source", "head_alloc_fail", "pcow_fail", "mcast_clone_fail", "rewrite_fail", "misc", "invalid_packet",
	"cksum_err", "no_fmd", "cloned_original", "invalid_vnid", "frag_err", "invalid_source", "mcast_df_bit", "l2_no_route",
	"vlan_fwd_tx", "vlan_fwd_enq", "no_memory", "drop_new_flow", "flow_evict",
}

// CountDrops adds to one of vRouter's drop counters. The simulated datapath counts none by itself.
func (a *Agent) CountDrops(reason string, packets uint64) {
	a.sim.mu.Lock()
	defer a.sim.mu.Unlock()
	a.drops[reason] += packets
}

func (a *Agent) dropsPage() string {
	a.sim.mu.Lock()
	defer a.sim.mu.Unlock()
	fields := element("ds_rid", "u16", "0")
	for _, reason := range dropReasons {
		fields += element("ds_"+reason, "u64", fmt.Sprint(a.drops[reason]))
	}
	return element("KDropStatsResp", "sandesh", fields+boolean("more", false))
}
