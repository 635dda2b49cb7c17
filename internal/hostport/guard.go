package hostport

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/opencontrail/cni/internal/store"
)

// portAddresses has every port's link-local address. The clouds' metadata addresses lie above it.
const portAddresses = "169.254.0.0/17"

// guard keeps the node from forwarding anything but a host port's connections to those addresses.
// Otherwise a machine that routes them through the node would reach all ports of all its containers.
// Like portmap's shared chains, the rule stays until the node reboots.
func guard(ctx context.Context, backend store.Backend, vhost string) error {
	tool, err := findTool(backend)
	if err != nil {
		return err
	}
	if backend == store.NFTables {
		err = guardWithNFT(ctx, tool, vhost)
	} else {
		err = guardWithIPTables(ctx, tool, vhost)
	}
	if err != nil {
		return fmt.Errorf("close the containers' link-local addresses to other machines: %w", err)
	}
	return nil
}

func guardWithNFT(ctx context.Context, nft, vhost string) error {
	cmd := command(ctx, nft, "--file", "-")
	cmd.Stdin = strings.NewReader(fmt.Sprintf(`add table ip opencontrail
add chain ip opencontrail linklocal { type filter hook forward priority -150; }
flush chain ip opencontrail linklocal
add rule ip opencontrail linklocal ct status dnat accept
add rule ip opencontrail linklocal oifname %q ip daddr %s drop
`, vhost, portAddresses))
	_, err := output(ctx, cmd)
	return err
}

// guardWithIPTables uses the mangle table, since a firewall's rules in the filter table may accept the packet first.
func guardWithIPTables(ctx context.Context, iptables, vhost string) error {
	rule := []string{"FORWARD", "-o", vhost, "-d", portAddresses, "-m", "conntrack", "!", "--ctstate", "DNAT", "-j", "DROP"}
	run := func(action string) error {
		_, err := output(ctx, command(ctx, iptables, slices.Concat([]string{"--wait", "-t", "mangle", action}, rule)...))
		return err
	}
	if run("--check") == nil {
		return nil
	}
	return run("--insert")
}
