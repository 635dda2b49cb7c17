package contrailsim

import (
	"net/netip"

	"github.com/opencontrail/cni/test/contrailsim/internal/datapath"
)

// firstIndex follows those of the fabric's link, vhost0 and pkt0.
const firstIndex = 3

// freeIndex returns the lowest that no interface has. So a restart deals them out afresh.
func (a *Agent) freeIndex() int {
	taken := map[int]bool{}
	for _, table := range []map[string]*vif{a.interfaces, a.lingering} {
		for _, v := range table {
			taken[v.index] = true
		}
	}
	index := firstIndex
	for taken[index] {
		index++
	}
	return index
}

// linkLocal is zero unless the network routes the interface's IPv4. The address is made from the
// interface's index, and the port sees the node's packets come from its subnet's DNS address.
func (r resolution) linkLocal() datapath.LinkLocal {
	if r.v4.pool == nil || !forwardingOf(r.network).routes() {
		return datapath.LinkLocal{}
	}
	address := netip.AddrFrom4([4]byte{169, 254, byte(r.index >> 8), byte(r.index)})
	return datapath.LinkLocal{Network: r.network.id, Address: address, To: r.v4.addr, From: r.v4.pool.DNS}
}
