package main

import (
	"cmp"
	"net/netip"
	"strings"

	"github.com/opencontrail/cni/pkg/vrouter"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/fault"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/find"
)

// args are the pairs of CNI_ARGS.
type args map[string]string

// parseArgs accepts what runtimes really send and the CNI library refuses:
// unknown and repeated keys, "=" in a value, and a trailing ";". With an
// error it still returns the pairs that it could read.
func parseArgs(text string) (args, error) {
	pairs := args{}
	var err error
	for pair := range strings.SplitSeq(text, ";") {
		key, value, ok := strings.Cut(pair, "=")
		if key, value = strings.TrimSpace(key), strings.TrimSpace(value); !ok && key != "" {
			err = fault.New(fault.BadEnvironment, "CNI_ARGS: %.80q is not KEY=VALUE", pair)
		} else if value != "" {
			pairs[key] = value
		}
	}
	return pairs, err
}

func (a args) pod() find.Pod {
	return find.Pod{Namespace: a["K8S_POD_NAMESPACE"], Name: a["K8S_POD_NAME"], UID: strings.ToLower(a["K8S_POD_UID"])}
}

// readFixedAddress takes a requested address from the ips and mac capabilities,
// or else from IP= and MAC= in CNI_ARGS, which is where podman puts it.
func (c *call) readFixedAddress() error {
	var asked struct {
		IPs []string `json:"ips"`
		MAC string   `json:"mac"`
	}
	if err := c.decode("runtimeConfig", &asked); err != nil {
		return fault.New(fault.BadConfig, "runtimeConfig: %w", err)
	}
	bad := func(fromConfig bool, key, arg, text, problem string) error {
		if fromConfig {
			return fault.New(fault.BadConfig, "runtimeConfig.%s: %.80q is not %s", key, text, problem)
		}
		return fault.New(fault.BadEnvironment, "CNI_ARGS: %s %.80q is not %s", arg, text, problem)
	}
	ips := asked.IPs
	if len(ips) == 0 && c.args["IP"] != "" {
		ips = strings.Split(c.args["IP"], ",")
	}
	for _, text := range ips {
		bare, _, _ := strings.Cut(strings.TrimSpace(text), "/") // the subnet decides the prefix length
		addr, err := netip.ParseAddr(bare)
		if err != nil {
			return bad(len(asked.IPs) > 0, "ips", "IP", text, "an IP address")
		}
		c.request.IPs = append(c.request.IPs, addr.Unmap())
	}
	if text := cmp.Or(asked.MAC, c.args["MAC"]); text != "" {
		mac, err := vrouter.ParseMAC(text)
		if err != nil {
			return bad(asked.MAC != "", "mac", "MAC", text, "a unicast MAC")
		}
		c.request.MAC = mac
	}
	return nil
}
