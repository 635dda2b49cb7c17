package config

import (
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/opencontrail/cni/internal/netconf"
)

// The classic config is the one that clusters built with the Salt formula have. install writes it
// for a .conf with --apiserver and no --network.

// classicKeys are spelled out in the classic config, at their defaults.
var classicKeys = []string{"apiserver.port", "apiserver.default-domain", "vrouter.ip", "vrouter.port", "dir", "log.dir"}

// ClassicWarnings name the settings that --apiserver has brought with it. version is the cniVersion that the
// file ends up with.
func (f *Flags) ClassicWarnings(config *Rendered, version string) (warnings []string) {
	const lead = "as on clusters built with the Salt formula, --apiserver also sets "
	if config.classic && f.CNIVersion == "" && version == classicVersion {
		warnings = append(warnings, lead+"cniVersion "+classicVersion+"; --cni-version "+CommonVersion+" overrides that")
	}
	if config.classic && f.Given()["log.level"] == "" {
		warnings = append(warnings, lead+"debug logging; --log-level info overrides that")
	}
	return warnings
}

// splitSingle splits one HOST:PORT into the two keys that the classic config
// has. Anything else is left for netconf to accept or refuse.
func splitSingle(address string) (host, port string, ok bool) {
	host, port, _ = net.SplitHostPort(address)
	number, err := strconv.ParseUint(port, 10, 16)
	return host, port, err == nil && number > 0 && host != "" && !strings.Contains(host, ",")
}

func addClassicDefaults(settings map[string]string) {
	for _, key := range netconf.Keys() {
		if _, given := settings[key.Name]; !given && slices.Contains(classicKeys, key.Name) {
			settings[key.Name] = key.Default
		}
	}
	if settings["log.level"] == "" {
		settings["log.level"] = "10"
	}
}
