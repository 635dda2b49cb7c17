package netconf

import (
	"slices"
)

// Key describes one setting inside the config's "contrail" object.
type Key struct {
	Name    string // nested spelling, with dots: "vrouter.port"
	Default string // empty if there is none, or if it follows from other keys
	Help    string
}

// Keys lists every setting.
func Keys() []Key {
	var all []Key
	for _, s := range settings {
		all = append(all, s.Key)
	}
	return all
}

// IsBool reports whether the key is true or false.
func (k Key) IsBool() bool {
	return slices.ContainsFunc(settings, func(s setting) bool { return s.Key == k && s.shape == asBool })
}

// shape is the JSON type that Render gives a value.
type shape int

const (
	asString shape = iota
	asNumber
	asBool
	asList
)

type setting struct {
	Key
	flat  string // the official plugin's spelling, where it differs
	shape shape
	set   func(c *Config, text string) error
}

// into builds a setter from a parser and the field that takes its result.
func into[T any](parse func(string) (T, error), field func(*Config) *T) func(*Config, string) error {
	return func(c *Config, text string) (err error) {
		*field(c), err = parse(text)
		return err
	}
}

// settings are applied in this order, so each may build on the earlier ones.
var settings = []setting{
	{Key{"vrouter.ip", "127.0.0.1", "Address of the vRouter agent."}, "vrouter-ip", asString,
		into(parseHost, func(c *Config) *string { return &c.VRouter.IP })},
	{Key{"vrouter.port", "9091", "Port of the vRouter agent."}, "vrouter-port", asNumber,
		into(parsePort, func(c *Config) *int { return &c.VRouter.Port })},
	{Key{"vrouter.introspect", "8085", "The agent's introspect pages, as PORT, HOST or HOST:PORT, or off."}, "", asString,
		setIntrospect},
	{Key{"vrouter.cert-file", "/etc/contrail/ssl/certs/server.pem", "The node's certificate, if introspect asks for one."}, "", asString,
		into(parsePath, func(c *Config) *string { return &c.CertFile })},
	{Key{"vrouter.key-file", "/etc/contrail/ssl/private/server-privkey.pem", "The key of that certificate."}, "", asString,
		into(parsePath, func(c *Config) *string { return &c.KeyFile })},
	{Key{"apiserver.port", "8082", "Port of the config API, where its address names none."}, "", asNumber,
		into(parsePort, func(c *Config) *int { return &c.APIServer.Port })},
	{Key{"apiserver.address", "", "Config API as HOST or HOST:PORT; several are tried in turn."}, "", asList,
		setAPIAddresses},
	{Key{"apiserver.default-domain", "default-domain", "Contrail domain that holds the pods' projects."}, "", asString,
		into(parseName, func(c *Config) *string { return &c.APIServer.DefaultDomain })},
	{Key{"apiserver.credentials-file", "", "Root-only JSON file with Keystone credentials."}, "", asString,
		into(parsePath, func(c *Config) *string { return &c.APIServer.CredentialsFile })},
	{Key{"apiserver.tls", "", "Speak TLS to the config API; by default, on if there are credentials."}, "", asBool,
		into(parseBool, func(c *Config) *bool { return &c.APIServer.TLS })},
	{Key{"apiserver.ca-file", "", "PEM file of the CAs to trust for the config API and Keystone."}, "", asString,
		into(parsePath, func(c *Config) *string { return &c.APIServer.CAFile })},
	{Key{"dir", "/var/lib/contrail/ports", "Folder of the agent's port files."}, "", asString,
		into(parsePath, func(c *Config) *string { return &c.Dir })},
	{Key{"state-dir", "", "Folder of the plugin's records; by default cni, beside dir."}, "", asString,
		into(parsePath, func(c *Config) *string { return &c.StateDir })},
	{Key{"timeout", "60s", "Deadline of one call."}, "", asString,
		setTimeout},
	{Key{"gateway-wait", "auto", "auto, or a time after which a pod starts although its gateway is silent, or off."}, "", asString,
		setGatewayWait},
	{Key{"cluster-name", "", "kube-manager's name for the cluster; by default it is found."}, "", asString,
		into(parseName, func(c *Config) *string { return &c.ClusterName })},
	{Key{"docker-socket", "/var/run/docker.sock", "Where to ask for a pod UID that the runtime did not send."}, "", asString,
		into(parsePath, func(c *Config) *string { return &c.DockerSocket })},
	{Key{"mtu", "", "MTU of both ends of a pod's link; by default a pod sends what fits vhost0."}, "", asNumber,
		into(between(68, 65535), func(c *Config) *int { return &c.MTU })},
	{Key{"lookup", "auto", "Where pods are looked up: auto, agent or apiserver."}, "", asString,
		into(oneOf(LookupAuto, LookupAgent, LookupAPIServer), func(c *Config) *Lookup { return &c.Lookup })},
	{Key{"network", "", "Put containers on this domain:project:network, without a Kubernetes manager."}, "", asString,
		setNetwork},
	{Key{"project", "", "With network: the domain:project that holds and owns the objects; by default the network's."}, "", asString,
		setProject},
	{Key{"security-groups", "", "With network: groups as name or domain:project:name, or none; by default the project's default."}, "", asList,
		setSecurityGroups},
	{Key{"interfaces", "auto", "Interfaces of a pod that one call handles: auto, all or one."}, "", asString,
		into(oneOf(InterfacesAuto, InterfacesAll, InterfacesOne), func(c *Config) *Interfaces { return &c.Interfaces })},
	{Key{"vif-type", "veth", "Kind of link: veth, or macvlan for nested mode."}, "", asString,
		into(oneOf(Veth, Macvlan), func(c *Config) *VIFType { return &c.VIFType })},
	{Key{"parent-interface", "eth0", "Link that carries the VLANs in nested mode."}, "", asString,
		into(parseLinkName, func(c *Config) *string { return &c.ParentInterface })},
	{Key{"log.dir", "/var/log/contrail/cni", "Folder of opencontrail.log."}, "log-dir", asString,
		setLogDir},
	{Key{"log.level", "info", "debug, info, warn, error, or a verbosity where 5 and above is debug."}, "log-level", asString,
		setLogLevel},
}

func known(name string) bool {
	return slices.Contains(flatOnly, name) || slices.ContainsFunc(settings, func(s setting) bool {
		return name == s.Name || name == s.flat && name != ""
	})
}
