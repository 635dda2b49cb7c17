package store

import "github.com/opencontrail/cni/internal/netconf"

// Site is the part of ADD's config that says where its ports are.
type Site struct {
	Agent      Agent           `json:"agent"`
	Introspect string          `json:"introspect"`
	API        API             `json:"api"`
	Dir        string          `json:"dir"`
	VIFType    netconf.VIFType `json:"vifType"`
}

// Agent is netconf.VRouter as it is stored.
type Agent struct {
	IP   string `json:"IP"`
	Port int    `json:"Port"`
}

// API is netconf.APIServer as it is stored.
type API struct {
	Addresses       []string `json:"Addresses"`
	Port            int      `json:"Port"`
	DefaultDomain   string   `json:"DefaultDomain"`
	TLS             bool     `json:"TLS"`
	CAFile          string   `json:"CAFile"`
	CredentialsFile string   `json:"CredentialsFile"`
}

// SiteOf says where a config puts its ports.
func SiteOf(config *netconf.Config) Site {
	return Site{
		Agent: Agent(config.VRouter), Introspect: config.Introspect, API: API(config.APIServer),
		Dir: config.Dir, VIFType: config.VIFType,
	}
}

// Into returns a copy of a config that leads to the site.
func (s Site) Into(config *netconf.Config) *netconf.Config {
	moved := *config
	moved.VRouter, moved.Introspect, moved.APIServer = netconf.VRouter(s.Agent), s.Introspect, netconf.APIServer(s.API)
	moved.Dir, moved.VIFType = s.Dir, s.VIFType
	return &moved
}
