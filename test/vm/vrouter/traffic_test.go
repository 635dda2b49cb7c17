//go:build vrouter

package vrouter

import (
	"regexp"
	"testing"
	"time"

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
				db, _ := runningPod(t, on(network))
				web.AssertReaches(t, db.IPs()...)
				for _, addr := range db.IPs() {
					transfer(t, web, db, addr)
				}
				testbed.Must(t, node.Check(web, added))
				if in.mode != contrailsim.L2 {
					web.AssertReaches(t, web.Gateways()...)
				}
				testbed.AssertSame(t, "warnings", nil, warnings())
			})
		}
	})
}

// The gateway of a layer 2 network never answers, so any wait for it would last as long as it may.
func TestAddDoesNotWaitForALayer2Gateway(t *testing.T) {
	const wait = 20 * time.Second
	for _, setting := range []string{"auto", wait.String()} {
		t.Run("gateway-wait "+setting, func(t *testing.T) {
			begin(t)
			node.Configure(t, node.Config.With("gateway-wait", setting))
			web := newPod(t, on(networksIn(contrailsim.L2).dualStack))
			start := time.Now()
			node.MustAdd(t, web)
			if took := time.Since(start); took > wait/10 {
				t.Errorf("ADD took %s", took)
			}
			web.AssertCannotReach(t, web.Gateways()[0])
		})
	}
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
