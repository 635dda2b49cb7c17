package config

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"strings"

	"github.com/opencontrail/cni/internal/netconf"
)

// FlagsToMatch returns the flags that would give want the settings of the site's config. It leaves
// out what the user chose, and what follows from an earlier flag, as state-dir does from dir.
func FlagsToMatch(site *netconf.Config, want *Rendered) (flags string) {
	sites, settings := valuesOf(site), maps.Clone(want.Settings)
	for _, key := range netconf.Keys() {
		data, _ := netconf.Render(want.Version, site.Name, netconf.Type, settings)
		ours, err := netconf.ParseFile(data)
		if value := sites[key.Name]; err == nil && value != "" && value != valuesOf(ours)[key.Name] && want.Given[key.Name] == "" {
			settings[key.Name] = value
			flags += " " + asFlag(key, value)
		}
	}
	return flags
}

func asFlag(key netconf.Key, value string) string {
	switch flag := "--" + FlagName(key.Name); {
	case !key.IsBool():
		return flag + " " + value
	case value == "true":
		return flag
	default:
		return flag + "=" + value
	}
}

// valuesOf gives each of netconf.Keys as its flag would. The usual cluster name and MTU
// count as not set, since the official plugin's installer writes them whatever the site has.
func valuesOf(c *netconf.Config) map[string]string {
	var groups []string
	for _, group := range c.SecurityGroups {
		groups = append(groups, strings.Join(group, ":"))
	}
	if c.Unfiltered {
		groups = []string{"none"}
	}
	gatewayWait := c.GatewayWait.String()
	switch c.GatewayWait {
	case netconf.UntilAnswered:
		gatewayWait = "auto"
	case 0:
		gatewayWait = "off"
	}
	return map[string]string{
		"vrouter.ip":                 c.VRouter.IP,
		"vrouter.port":               fmt.Sprint(c.VRouter.Port),
		"vrouter.introspect":         cmp.Or(c.Introspect, "off"),
		"vrouter.cert-file":          c.CertFile,
		"vrouter.key-file":           c.KeyFile,
		"apiserver.port":             "", // install has a warning of its own for these two
		APIServerKey:                 "",
		"apiserver.default-domain":   c.APIServer.DefaultDomain,
		"apiserver.tls":              fmt.Sprint(c.APIServer.TLS),
		"apiserver.ca-file":          c.APIServer.CAFile,
		"apiserver.credentials-file": c.APIServer.CredentialsFile,
		"dir":                        c.Dir,
		"state-dir":                  c.StateDir,
		"timeout":                    fmt.Sprintf("%gs", c.Timeout.Seconds()),
		"gateway-wait":               gatewayWait,
		"cluster-name":               cmp.Or(c.ClusterName, netconf.UsualCluster),
		"docker-socket":              c.DockerSocket,
		"mtu":                        fmt.Sprint(cmp.Or(c.MTU, netconf.UsualMTU)),
		"lookup":                     string(c.Lookup),
		"network":                    strings.Join(c.Network, ":"),
		"project":                    strings.Join(c.Project, ":"),
		"security-groups":            strings.Join(groups, ","),
		"interfaces":                 string(c.Interfaces),
		"vif-type":                   string(c.VIFType),
		"parent-interface":           c.ParentInterface,
		"log.dir":                    filepath.Dir(c.LogFile),
		"log.level":                  strings.ToLower(c.LogLevel.String()),
	}
}
