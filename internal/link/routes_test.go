package link

import (
	"fmt"
	"net/netip"
	"testing"
)

func TestRoutes(t *testing.T) {
	addr, prefix := netip.MustParseAddr, netip.MustParsePrefix
	at := func(own, gateway string, routes ...Route) Address {
		return Address{Prefix: prefix(own), Gateway: addr(gateway), HostRoutes: routes}
	}
	for _, test := range []struct {
		address Address
		primary bool
		want    string
	}{
		{at("10.0.0.5/24", "10.0.0.1"), true, "[default route via 10.0.0.1]"},
		{at("10.0.0.5/24", "10.0.0.1", Route{To: prefix("0.0.0.0/0")}), false, "[]"},
		{at("10.0.0.5/24", "10.9.0.1"), true, "[route to 10.9.0.1/32 default route via 10.9.0.1]"},
		{at("fd00::5/128", "fd00::1"), false, "[route to fd00::1/128]"},
		{at("fd00::5/128", "fe80::5e00:100"), true, "[default route via fe80::5e00:100]"},
		{Address{Prefix: prefix("10.0.0.5/24")}, true, "[]"},
		{
			at("10.0.0.5/24", "10.0.0.1",
				Route{To: prefix("192.0.2.0/24")}, Route{prefix("0.0.0.0/0"), addr("10.1.0.9")},
				Route{prefix("198.51.100.0/24"), addr("10.0.0.5")}, Route{To: prefix("10.0.0.0/24")}),
			true, "[route to 192.0.2.0/24 via 10.0.0.1 route to 10.1.0.9/32 default route via 10.1.0.9]",
		},
	} {
		if got := fmt.Sprint(test.address.Routes(test.primary)); got != test.want {
			t.Errorf("%v: got %s, want %s", test.address, got, test.want)
		}
	}
}
