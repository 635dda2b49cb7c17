package main

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontrail/cni/internal/netconf"
)

// These warn of whatever the user may not expect of the new config.

func (s *setup) reviewVersion(p *plan, n *node, want *renderedConfig, merged *network) {
	version := merged.head.text("cniVersion")
	p.warnings = append(p.warnings, s.Network.classicWarnings(want, version)...)
	if s.Network.CNIVersion != "" && s.Network.CNIVersion != version {
		p.warnf("%s keeps cniVersion %s despite --cni-version, because another plugin's installer shares it", n.conf(conflistExt), version)
	}
}

func (s *setup) reviewChain(p *plan, n *node, own []installedConfig, merged *network) {
	for _, name := range s.Network.Chain {
		if !p.touches(n.bin(name)) && !exists(n.bin(name)) {
			p.warnf("the config chains %s, and no pod can start without it, but %s is missing", name, n.bin(name))
		}
	}
	// Somebody else may have added an entry exactly like one of --chain.
	for _, config := range own {
		for _, entry := range config.plugins {
			if name := entry.text("type"); indexOfType(merged.entries, name) < 0 && isChained(entry) {
				p.warnf("%s loses its %s entry; to keep it, name it in --chain", config.path, name)
			}
		}
	}
}

func (s *setup) reviewAPIServer(p *plan, displaced []installedConfig) {
	for _, config := range displaced {
		site, err := netconf.ParseFile(config.data)
		if err == nil && len(site.APIServer.Addresses) > 0 && s.Network.given()[apiserverKey] == "" {
			p.warnf("the site's %s named a config API and ours names none; Contrail 3 needs it, so there pass --apiserver %s",
				filepath.Base(config.path), strings.Join(site.APIServer.Addresses, ","))
		}
	}
}

// reviewSettings names the settings in which ours would silently differ from a
// config that it takes over from.
func (s *setup) reviewSettings(p *plan, displaced []installedConfig, want *renderedConfig) {
	for _, config := range displaced {
		site, err := netconf.ParseFile(plainText(config.data))
		if err != nil || strings.Join(site.Network, ":") != want.settings["network"] {
			continue
		}
		flags := flagsToMatch(site, want)
		if site.Name != s.Network.Name {
			flags = " --name " + site.Name + flags
		}
		if flags != "" {
			p.warnf("the site's %s had other settings than ours; to keep them, pass%s", filepath.Base(config.path), flags)
		}
	}
}

// flagsToMatch leaves out what the user chose, and what follows from an earlier
// flag, as state-dir does from dir.
func flagsToMatch(site *netconf.Config, want *renderedConfig) (flags string) {
	sites, settings := settingsOf(site), maps.Clone(want.settings)
	for _, key := range netconf.Keys() {
		data, _ := netconf.Render(want.version, site.Name, netconf.Type, settings)
		ours, err := netconf.ParseFile(data)
		if value := sites[key.Name]; err == nil && value != "" && value != settingsOf(ours)[key.Name] && want.given[key.Name] == "" {
			settings[key.Name] = value
			flags += " " + asFlag(key, value)
		}
	}
	return flags
}

func asFlag(key netconf.Key, value string) string {
	switch flag := "--" + flagName(key.Name); {
	case !key.IsBool():
		return flag + " " + value
	case value == "true":
		return flag
	default:
		return flag + "=" + value
	}
}

// settingsOf gives each of netconf.Keys as its flag would. The usual cluster name and MTU
// count as not set, since the official plugin's installer writes them whatever the site has.
func settingsOf(c *netconf.Config) map[string]string {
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
		"apiserver.port":             "", // reviewAPIServer names these two
		apiserverKey:                 "",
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

// reviewEntries names what was chained to a Contrail config that ours displaces.
func reviewEntries(p *plan, displaced []installedConfig, ours *network) {
	for _, config := range displaced {
		var lost []string
		for _, entry := range config.plugins {
			if !isContrailEntry(entry) && !slices.ContainsFunc(ours.entries, entry.equal) {
				lost = append(lost, entry.text("type"))
			}
		}
		if len(lost) > 0 && slices.ContainsFunc(config.plugins, isContrailEntry) {
			p.warnf("the site's %s had entries that ours lacks or has with other settings: %s; new pods go without them "+
				"until you name them in --chain, copy them to our list, or restart the installer that added them",
				filepath.Base(config.path), strings.Join(lost, ", "))
		}
	}
}

func takesHostPorts(entry object) bool {
	return string(valueOf[object](entry, "capabilities")[netconf.PortMappings]) == "true"
}

// reviewDelegates looks at the copy of our config that Multus makes when it starts.
func reviewDelegates(p *plan, multus installedConfig, ours *network) {
	sameType := func(a, b object) bool { return a.text("type") == b.text("type") }
	for _, delegate := range valueOf[[]object](multus.plugins[0], "delegates") {
		entries := pluginsOf(delegate)
		at := slices.IndexFunc(entries, isContrailEntry)
		if at < 0 || entries[at]["contrail"] == nil { // one without it takes the node's settings
			continue
		}
		sameName := delegate.text("name") == ours.head.text("name")
		if !sameName && (!isClusterEntry(entries[at]) || !isClusterEntry(ours.entry())) {
			continue // another network
		}
		settings := object{}
		settings.take(entries[at], ourKeys...)
		// Multus asks the runtime for host ports only if its copy does.
		sameSettings := settings.equal(ours.settings()) && takesHostPorts(entries[at]) == takesHostPorts(ours.entry())
		if !sameName || !sameSettings || !slices.EqualFunc(entries[at+1:], ours.entries[ours.ours+1:], sameType) {
			p.warnf("pods get the delegate inside %s, which has other settings than our config; restart Multus so that it copies ours again, or edit the delegate", multus.path)
		}
	}
}
