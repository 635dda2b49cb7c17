package netconf

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// ErrNodeKey means that a config changes a setting that belongs to the node.
var ErrNodeKey = errors.New("it belongs to the node")

// nodeSettings are the node's folders, log, servers, sockets, credentials and parent
// link: the keys that set each, and its value. One that follows from another comes
// after it, so that the first difference names the key that caused it.
var nodeSettings = []struct {
	keys  []string
	value func(*Config) string
}{
	{[]string{"vrouter.ip", "vrouter-ip"}, func(c *Config) string { return c.VRouter.IP }},
	{[]string{"vrouter.port", "vrouter-port"}, func(c *Config) string { return strconv.Itoa(c.VRouter.Port) }},
	{[]string{"vrouter.introspect"}, func(c *Config) string { return c.Introspect }},
	{[]string{"vrouter.cert-file"}, func(c *Config) string { return c.CertFile }},
	{[]string{"vrouter.key-file"}, func(c *Config) string { return c.KeyFile }},
	{[]string{"apiserver.address", "apiserver.port"}, func(c *Config) string { return strings.Join(c.APIServer.Addresses, ",") }},
	{[]string{"apiserver.credentials-file"}, func(c *Config) string { return c.APIServer.CredentialsFile }},
	{[]string{"apiserver.tls"}, func(c *Config) string { return strconv.FormatBool(c.APIServer.TLS) }},
	{[]string{"apiserver.ca-file"}, func(c *Config) string { return c.APIServer.CAFile }},
	{[]string{"dir", "config-dir"}, func(c *Config) string { return c.Dir }},
	{[]string{"config-dir"}, func(c *Config) string { return c.OfficialDir }},
	{[]string{"state-dir"}, func(c *Config) string { return c.StateDir }},
	{[]string{"docker-socket"}, func(c *Config) string { return c.DockerSocket }},
	{[]string{"vif-type"}, func(c *Config) string { return string(c.VIFType) }},
	{[]string{"parent-interface"}, func(c *Config) string { return c.ParentInterface }},
	{[]string{"log.dir", "log-file", "log-dir"}, func(c *Config) string { return c.LogFile }},
}

func isNodeKey(name string) bool {
	for _, s := range nodeSettings {
		if slices.Contains(s.keys, name) {
			return true
		}
	}
	return false
}

// Inherit is ParseLeniently for a config that is not the node's own, or a file that
// holds one. The keys that it leaves out come from node, a .conf or .conflist file of
// this plugin; one that cannot be decoded gives the defaults.
//
// What belongs to the node is the node's in the result, whatever the config says. If
// it says something else, the error is ErrNodeKey and names the key.
func Inherit(data, node []byte) (*Config, error) {
	top, err := decodeObject(data)
	if err != nil {
		return nil, err
	}
	if entry, err := ourPart(top); err == nil && top["type"] == nil { // a list
		top = entry
	}
	own := flatten(top)
	inherited := inheritable(node)
	if own.has("network") {
		delete(inherited, "lookup") // it says how to find a manager's objects
	}
	// The config is parsed with and without its keys that belong to the node. They may stand, if they change nothing.
	asked, askedErr := parse(top, own.over(inherited))

	allowed := *own
	allowed.text = maps.Clone(own.text)
	maps.DeleteFunc(allowed.text, func(name, _ string) bool { return isNodeKey(name) })
	config, err := parse(top, allowed.over(inherited))

	for _, s := range nodeSettings {
		if i := slices.IndexFunc(s.keys, own.has); i >= 0 && s.value(asked) != s.value(config) {
			return config, fmt.Errorf("config key %q: %w", s.keys[i], ErrNodeKey)
		}
	}
	return config, cmp.Or(askedErr, err)
}

// inheritable returns the text of the keys that a node's config hands down. One
// with "network" describes that network, and hands down only what is the node's.
func inheritable(node []byte) map[string]string {
	top, err := decodeObject(node)
	if err == nil {
		top, err = ourPart(top)
	}
	if err != nil {
		return nil
	}
	g := flatten(top)
	if g.has("network") {
		maps.DeleteFunc(g.text, func(name, _ string) bool { return !isNodeKey(name) })
	}
	return g.text
}

// over adds the inherited keys, apart from those that would win over one of g's.
func (g given) over(inherited map[string]string) *given {
	text := map[string]string{}
	maps.Copy(text, inherited)
	for name := range g.text {
		for _, winner := range winnersOver(name) {
			delete(text, winner)
		}
	}
	maps.Copy(text, g.text)
	g.text = text
	return &g
}
