//go:build vrouter

package vrouter

import (
	"encoding/binary"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/test/bench/firstpacket"
	"github.com/opencontrail/cni/test/testbed"
)

// requestRules count the segments that begin a request, however many a connection carries. On loopback
// a TCP header has 32 bytes. The values are "GET ", "POST", "DELE", and the start of a TLS handshake.
const requestRules = `table ip requests {
	counter ports {}
	counter introspect {}
	chain count {
		tcp dport 9091 counter name ports
		tcp dport 8085 counter name introspect
	}
	chain output {
		type filter hook output priority 0
		@th,256,32 { 0x47455420, 0x504f5354, 0x44454c45 } goto count
		@th,256,24 0x160301 goto count
	}
}`

// countRequests has the kernel count the requests to node1's agent until the test ends, so
// that no proxy stands in their way. The function returns those since it was last called.
func countRequests(t testing.TB) func() (firstpacket.Requests, error) {
	t.Helper()
	load := testbed.Command("nft", "-f", "-")
	load.Stdin = strings.NewReader(requestRules)
	testbed.MustExecute(t, load).Succeeds(t)
	t.Cleanup(func() { testbed.MustExecute(t, testbed.Command("nft", "delete table ip requests")).Succeeds(t) })
	return func() (r firstpacket.Requests, err error) {
		if r.PortAPI, err = resetCounter("ports"); err != nil {
			return r, err
		}
		r.Introspect, err = resetCounter("introspect")
		return r, err
	}
}

// resetCounter returns the packets that a counter had. Running nft for that would take longer than an ADD.
func resetCounter(name string) (int, error) {
	request := nl.NewNetlinkRequest(unix.NFNL_SUBSYS_NFTABLES<<8|unix.NFT_MSG_GETOBJ_RESET, 0)
	request.AddData(&nl.Nfgenmsg{NfgenFamily: unix.NFPROTO_IPV4})
	request.AddData(nl.NewRtAttr(unix.NFTA_OBJ_TABLE, nl.ZeroTerminated("requests")))
	request.AddData(nl.NewRtAttr(unix.NFTA_OBJ_NAME, nl.ZeroTerminated(name)))
	request.AddData(nl.NewRtAttr(unix.NFTA_OBJ_TYPE, nl.BEUint32Attr(unix.NFT_OBJECT_COUNTER)))
	replies, err := request.Execute(unix.NETLINK_NETFILTER, 0)
	if err != nil {
		return 0, fmt.Errorf("reset the counter %s: %w", name, err)
	}
	object, err := nl.ParseRouteAttrAsMap(replies[0][nl.SizeofNfgenmsg:])
	if err != nil {
		return 0, err
	}
	counter, err := nl.ParseRouteAttrAsMap(object[unix.NFTA_OBJ_DATA].Value)
	if err != nil {
		return 0, err
	}
	return int(binary.BigEndian.Uint64(counter[unix.NFTA_COUNTER_PACKETS].Value)), nil
}

func TestRequestsAreCounted(t *testing.T) {
	const noSuchPort = "00000000-0000-4000-8000-000000000001"
	begin(t)
	count := countRequests(t)
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodDelete} {
		request, err := http.NewRequest(method, "http://"+agentAddress+"/port/"+noSuchPort, nil)
		testbed.Must(t, err)
		reply, err := client.Do(request)
		testbed.Must(t, err)
		reply.Body.Close()
	}
	stateOf(t, noSuchPort)
	for _, want := range []firstpacket.Requests{{PortAPI: 3, Introspect: 1}, {}} {
		got, err := count()
		testbed.Must(t, err)
		testbed.AssertSame(t, "the requests since the last count", want, got)
	}
}
