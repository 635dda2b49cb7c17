//go:build vrouter

package vrouter

import (
	"regexp"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

func TestTraffic(t *testing.T) {
	inEachMode(t, func(t *testing.T, in networks) {
		for network, families := range map[string]int{in.dualStack: 2, in.ipv6Only: 1} {
			t.Run(network, func(t *testing.T) {
				begin(t)
				web, added := runningPod(t, on(network))
				testbed.AssertSame(t, "the number of addresses", families, len(added.IPs))
				logged := warnings()
				db, _ := runningPod(t, on(network))
				web.AssertReaches(t, db.IPs()...)
				for _, addr := range db.IPs() {
					transfer(t, web, db, addr)
				}
				testbed.Must(t, node.Check(web, added))
				if in.mode != contrailsim.L2 {
					web.AssertReaches(t, web.Gateways()...)
					testbed.AssertSame(t, "warnings", nil, warnings())
				} else if len(logged) != 1 || !strings.Contains(logged[0], "gateway") {
					t.Errorf("want one warning, about the gateway, got %q", logged)
				}
			})
		}
	})
}

func TestSecondInterfaceReachesItsPeer(t *testing.T) {
	inEachMode(t, func(t *testing.T, in networks) {
		for _, lookup := range []string{"agent", "apiserver"} {
			t.Run(lookup, func(t *testing.T) {
				begin(t)
				node.Configure(t, node.Config.With("lookup", lookup))
				web, added := runningPod(t, on(routed.dualStack), on(in.second))
				testbed.AssertSame(t, "the number of addresses", 4, len(added.IPs))
				db, _ := runningPod(t, on(in.second))
				web.AssertReaches(t, db.IPs()...)
				for _, addr := range db.IPs() {
					transfer(t, web, db, addr)
				}
				testbed.Must(t, node.Check(web, added))
			})
		}
	})
}

// warnings returns the lines of the plugin's log that are warnings or worse.
func warnings() []string {
	return regexp.MustCompile(`.*level=(WARN|ERROR).*`).FindAllString(node.Log(), -1)
}
