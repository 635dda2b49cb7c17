package hostport

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/opencontrail/cni/internal/store"
)

const (
	loopback = "127.0.0.0/8"
	// portAddresses has every port's link-local address. The clouds' metadata addresses lie above it.
	portAddresses = "169.254.0.0/17"
)

// guard shuts what an IPv4 host port would open besides itself, on the link that leads to its target:
//
//   - portmap sets route_localnet there, so the node would accept a neighbour's packets to and from loopback.
//   - portmap's rule for a host port on 127.0.0.1 also matches a neighbour's packet for that address.
//   - The node forwards, so a machine that routes the ports' link-local addresses through it
//     would reach all ports of all its containers.
//
// Like portmap's shared chains, the rules stay until the node reboots.
func guard(ctx context.Context, backend store.Backend, target netip.Addr) error {
	tool, err := findTool(backend)
	if err != nil {
		return err
	}
	link, err := linkTo(target)
	if err != nil {
		return err
	}
	if backend == store.NFTables {
		err = guardWithNFT(ctx, tool, link)
	} else {
		err = guardWithIPTables(ctx, tool, link)
	}
	if err != nil {
		return fmt.Errorf("close the node's loopback and the containers' link-local addresses to other machines: %w", err)
	}
	return nil
}

// guardWithNFT's chains come before NAT. After it, the replies to the node's own
// connections to 127.0.0.1 have that address too, and would be dropped.
func guardWithNFT(ctx context.Context, nft, link string) error {
	cmd := command(ctx, nft, "--file", "-")
	cmd.Stdin = strings.NewReader(fmt.Sprintf(`add table ip opencontrail
flush table ip opencontrail
add set ip opencontrail links { type ifname; }
add element ip opencontrail links { %[1]q }
add chain ip opencontrail prerouting { type filter hook prerouting priority -150; }
add chain ip opencontrail forward { type filter hook forward priority -150; }
add rule ip opencontrail prerouting iifname @links ip daddr %[2]s drop
add rule ip opencontrail prerouting iifname @links ip saddr %[2]s drop
add rule ip opencontrail forward oifname @links ct original ip daddr %[2]s drop
add rule ip opencontrail forward ct status dnat accept
add rule ip opencontrail forward oifname @links ip daddr %[3]s drop
`, link, loopback, portAddresses))
	_, err := output(ctx, cmd)
	return err
}

// guardWithIPTables uses the mangle table. That comes before NAT too, and before a
// firewall's rules in the filter table, which may accept the packet.
func guardWithIPTables(ctx context.Context, iptables, link string) error {
	for _, match := range [][]string{
		{"PREROUTING", "-i", link, "-d", loopback},
		{"PREROUTING", "-i", link, "-s", loopback},
		{"FORWARD", "-o", link, "-m", "conntrack", "--ctorigdst", loopback},
		{"FORWARD", "-o", link, "-d", portAddresses, "-m", "conntrack", "!", "--ctstate", "DNAT"},
	} {
		run := func(action string) error {
			args := slices.Concat([]string{"--wait", "-t", "mangle", action}, match, []string{"-j", "DROP"})
			_, err := output(ctx, command(ctx, iptables, args...))
			return err
		}
		if run("--check") == nil {
			continue
		}
		if err := run("--insert"); err != nil {
			return err
		}
	}
	return nil
}
