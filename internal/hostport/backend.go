package hostport

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"

	"github.com/containernetworking/plugins/pkg/ns"
	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/store"
)

// ErrTooOld means that a portmap would make rules without masqAll, which serve only the node itself.
var ErrTooOld = errors.New("is too old for masqAll, without which no other machine can use a host port")

// tools are the programs through which portmap reaches each backend.
var tools = map[store.Backend]string{store.IPTables: "iptables", store.NFTables: "nft"}

// toolDirs ends with the usual folders, which the PATH of a runtime or of cron may lack.
func toolDirs() []string {
	return append(filepath.SplitList(os.Getenv("PATH")), "/usr/local/sbin", "/usr/sbin", "/sbin", "/usr/bin", "/bin")
}

func findTool(backend store.Backend) (string, error) {
	name, known := tools[backend]
	if !known {
		return "", fault.New(fault.BadConfig, "%s has no backend %.40q", Program, backend)
	}
	if path := findIn(toolDirs(), name); path != "" {
		return path, nil
	}
	return "", fault.Advise(fault.New(fault.IO, "there is no program %s in PATH", name), "install it on the node")
}

// pickBackend chooses as portmap does: iptables if that works, and else nftables. The choice
// is made here so that it can be recorded, since portmap might choose otherwise at DEL.
func pickBackend(ctx context.Context) (store.Backend, error) {
	iptables, err := findTool(store.IPTables)
	if err == nil {
		_, err = output(ctx, command(ctx, iptables, "-t", "filter", "-S", "INPUT", "1", "--wait"))
	}
	if err == nil || ctx.Err() != nil {
		return store.IPTables, err
	}
	if _, nftErr := findTool(store.NFTables); nftErr != nil {
		return "", fault.Advise(fault.Join(err, nftErr), "install iptables or nftables on the node")
	}
	return store.NFTables, nil
}

// probeKey names no real attachment.
var probeKey = store.Key{Network: "opencontrail-probe", ContainerID: "probe", IfName: "eth0"}

// CheckKnowsMasqAll refuses a portmap before 1.2.0. Many builds do not tell their version, and all
// pass over a key that they do not know. So it is given one of the wrong type, and should object.
// An old one objects to the bit instead. So this changes nothing, and takes no privileges.
func CheckKnowsMasqAll(ctx context.Context, path string) error {
	input := fmt.Appendf(nil, `{"cniVersion": %q, "name": %q, "type": %q, "masqAll": "known?", "markMasqBit": 99}`,
		cniVersion, probeKey.Network, Program)
	_, err := output(ctx, portmap(path).command(ctx, "DEL", probeKey, input))
	objection, objected := errors.AsType[refusal](err)
	switch {
	case objected && strings.Contains(strings.ToLower(objection.message), "masqall"):
		return nil
	case objected || err == nil:
		return tooOld(path, "1.2.0 or later")
	}
	return err
}

// checkMasqAllInNFTables refuses a portmap before 1.10.0, which knows the key and ignores it with
// that backend. Only its rules show that, so it makes some in a network namespace of their own.
func (p portmap) checkMasqAllInNFTables(ctx context.Context) error {
	nft, err := findTool(store.NFTables)
	if err != nil {
		return err
	}
	if !hasCapability(unix.CAP_SYS_ADMIN) {
		return ErrUnprivileged
	}
	scratch, err := ns.TempNetNS()
	if err != nil {
		return fmt.Errorf("make a network namespace to try %s in: %w", p, err)
	}
	defer scratch.Close()
	target := netip.MustParseAddr("192.0.2.1")
	c := newConfig(probeKey, store.HostPorts{Backend: store.NFTables, Mappings: []store.Mapping{{HostPort: 1, ContainerPort: 1, Protocol: "tcp"}}})
	c.PrevResult = resultOf(target)
	return scratch.Do(func(ns.NetNS) error {
		if err := p.call(ctx, "ADD", probeKey, c); err != nil {
			return err
		}
		rules, err := output(ctx, command(ctx, nft, "list", "ruleset"))
		if err == nil && (strings.Contains(rules, "saddr "+target.String()) || !strings.Contains(rules, "masquerade")) {
			return tooOld(string(p), "1.10.0 or later with nftables")
		}
		return err
	})
}

func tooOld(path, needed string) error {
	return fault.Advise(fault.New(fault.IO, "%s %w", path, ErrTooOld),
		"it takes %s, which opencontrail-installer install --replace-portmap brings", needed)
}
