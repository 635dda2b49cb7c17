package configapi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"testing"
)

func TestDNSAndRoutesComeFromTheNearestLevel(t *testing.T) {
	option := func(name, value string) string {
		return fmt.Sprintf(`dhcp_option_list": {"dhcp_option": [{"dhcp_option_name": %q, "dhcp_option_value": %q}]}`, name, value)
	}
	route := func(to string) string { return fmt.Sprintf(`host_routes": {"route": [{"prefix": %q}]}`, to) }
	const (
		six    = `subnet": {"ip_prefix": "fd00::", "ip_prefix_len": 64}, "dns_server_address": "fd00::2", "`
		tenant = `ipam_dns_method": "tenant-dns-server", "ipam_dns_server": {"tenant_dns_server_address": {"ip_address": ["192.0.2.53"]}}`
		and    = `, "`
	)
	// Each level is the fields of a JSON object, less the first quote.
	for name, test := range map[string]struct{ vmi, subnet, network, ipam, want string }{
		"the subnet's server":       {ipam: `ipam_dns_method": "none"`, want: "[10.0.0.2]"},
		"the gateway in its place":  {subnet: `dns_server_address": "None"`, want: "[10.0.0.1]"},
		"tenant DNS":                {ipam: tenant, want: "[192.0.2.53]"},
		"tenant DNS of no family":   {subnet: six + `x": 0`, ipam: tenant, want: "[]"},
		"an option before tenant":   {ipam: tenant + and + option("Domain-Name-Servers", "10.0.0.7 10.0.0.8"), want: "[10.0.0.7 10.0.0.8]"},
		"0.0.0.0 among others":      {subnet: option("6", "10.0.0.7 0.0.0.0"), ipam: option("6", "10.0.0.8"), want: "[]"},
		"an unusable option":        {subnet: option("6", "10.0.0.6,10.0.0.7"), ipam: option("6", "10.0.0.8"), want: "[10.0.0.8]"},
		"the VMI's option":          {vmi: option("6", "10.0.0.9"), subnet: option("6", "0.0.0.0"), want: "[10.0.0.9]"},
		"option 6 is IPv4's":        {subnet: six + option("6", "fd00::7"), want: "[fd00::2]"},
		"IPv6's option":             {subnet: six + option("v6-name-servers", "fd00::7"), want: "[fd00::7]"},
		"::":                        {subnet: six + option("v6-name-servers", "::"), want: "[]"},
		"no IPv6 routes":            {subnet: six + route("fd99::/64"), ipam: route("4.0.0.0/8"), want: "[fd00::2]"},
		"the VMI's routes":          {vmi: route("1.0.0.0/8"), subnet: route("2.0.0.0/8"), want: "[10.0.0.2] 1.0.0.0/8"},
		"the VMI's option 121":      {vmi: option("121", "1.0.0.0/8 10.0.0.5"), subnet: route("2.0.0.0/8"), want: "[10.0.0.2] 1.0.0.0/8 10.0.0.5"},
		"host_routes before 121":    {subnet: route("2.0.0.0/8") + and + option("121", "9.0.0.0/8 10.0.0.5"), want: "[10.0.0.2] 2.0.0.0/8"},
		"the network before IPAM":   {network: route("3.0.0.0/8"), ipam: route("4.0.0.0/8"), want: "[10.0.0.2] 3.0.0.0/8"},
		"an empty list":             {subnet: `host_routes": {"route": []}`, ipam: route("4.0.0.0/8"), want: "[10.0.0.2] 4.0.0.0/8"},
		"121 up to its first fault": {ipam: option("classless-static-routes", "4.0.0.0/8 x bad 10.0.0.5 5.0.0.0/8 10.0.0.5"), want: "[10.0.0.2] 4.0.0.0/8"},
	} {
		field := func(text string) string { return `"` + cmp.Or(text, `x": 0`) }
		client := byPath(t, map[string]string{
			"/virtual-network/vn": `{"virtual-network": {"uuid": "vn", "network_ipam_refs": [{"uuid": "ipam", "attr": {` + field(test.network) + `, "ipam_subnets": [
				{"subnet": {"ip_prefix": "10.0.0.0", "ip_prefix_len": 24}, "default_gateway": "10.0.0.1", "dns_server_address": "10.0.0.2", ` +
				field(test.subnet) + `}]}}]}}`,
			"/network-ipams": `{"network-ipams": [{"network-ipam": {"uuid": "ipam", "network_ipam_mgmt": {` + field(test.ipam) + `}}}]}`,
		})
		var vmi Interface
		if err := json.Unmarshal([]byte(`{"virtual_machine_interface_`+field(test.vmi)[1:]+"}"), &vmi); err != nil {
			t.Fatal(name, err)
		}
		network, err := client.NetworkFor(t.Context(), "vn", vmi)
		if err != nil {
			t.Fatal(name, err)
		}
		got := fmt.Sprint(network.Subnets[0].DNS)
		for _, route := range network.Subnets[0].Routes {
			got += " " + route.Prefix.String()
			if route.NextHop.IsValid() {
				got += " " + route.NextHop.String()
			}
		}
		if got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}
