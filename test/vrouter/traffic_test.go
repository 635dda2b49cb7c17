//go:build vrouter

package vrouter

import (
	"regexp"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/testbed"
)

func TestTraffic(t *testing.T) {
	for network, families := range map[string]int{dualStack: 2, ipv6Only: 1} {
		t.Run(network, func(t *testing.T) {
			begin(t)
			web, added := runningPod(t, on(network))
			testbed.AssertSame(t, "the number of addresses", families, len(added.IPs))
			db, _ := runningPod(t, on(network))
			web.AssertReaches(t, append(db.IPs(), web.Gateways()...)...)
			for _, addr := range db.IPs() {
				transfer(t, web, db, addr)
			}
			testbed.Must(t, node.Check(web, added))
			testbed.AssertSame(t, "warnings", nil, warnings())
		})
	}
}

func TestSecondInterfaceReachesItsPeer(t *testing.T) {
	for _, lookup := range []string{"agent", "apiserver"} {
		t.Run(lookup, func(t *testing.T) {
			begin(t)
			node.Config = node.Config.With("lookup", lookup)
			web, added := runningPod(t, on(dualStack), on(second))
			testbed.AssertSame(t, "the number of addresses", 4, len(added.IPs))
			db, _ := runningPod(t, on(second))
			web.AssertReaches(t, db.IPs()...)
			for _, addr := range db.IPs() {
				transfer(t, web, db, addr)
			}
			testbed.Must(t, node.Check(web, added))
		})
	}
}

func TestLayer2NetworkEndsInAWarning(t *testing.T) {
	begin(t)
	web, added := runningPod(t, on(layer2))
	logged := warnings()
	if len(logged) != 1 || !strings.Contains(logged[0], "gateway") {
		t.Errorf("want one warning, about the gateway, got %q", logged)
	}
	db, _ := runningPod(t, on(layer2))
	web.AssertReaches(t, db.IPs()...)
	web.AssertCannotReach(t, web.Gateways()...)
	testbed.Must(t, node.Check(web, added))
}

// warnings returns the lines of the plugin's log that are warnings or worse.
func warnings() []string {
	return regexp.MustCompile(`.*level=(WARN|ERROR).*`).FindAllString(node.Log(), -1)
}
