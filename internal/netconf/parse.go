package netconf

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/containernetworking/cni/pkg/version"
)

// ErrNotOurs is ParseFile's answer to another plugin's config.
var ErrNotOurs = errors.New(`the config has no plugin of type "` + Type + `" or "` + OfficialType + `"`)

// ParseLeniently validates one plugin's config, as a runtime sends it on stdin. The
// first bad value gives a *KeyError and, for a caller that must go on, a Config in
// which each bad value has its default. Any other error means that data is not a config.
func ParseLeniently(data []byte) (*Config, error) {
	top, err := decodeObject(data)
	if err != nil {
		return nil, err
	}
	return parse(top, flatten(top))
}

// Defaults returns the settings of a config that has none.
func Defaults() *Config {
	config, _ := parse(object{}, &given{}) // its only error is the missing name
	return config
}

// ParseFile validates this plugin's part of a .conf or .conflist file. With an
// error it returns no Config.
func ParseFile(data []byte) (*Config, error) {
	top, err := decodeObject(data)
	if err != nil {
		return nil, err
	}
	plugin, err := ourPart(top)
	if err != nil {
		return nil, err
	}
	config, err := parse(plugin, flatten(plugin))
	if err != nil {
		return nil, err
	}
	return config, nil
}

// ourPart finds this plugin in a file, and gives it the file's name and version.
func ourPart(top object) (object, error) {
	plugins := []object{top}
	if raw, isList := top["plugins"]; isList {
		plugins = nil
		if json.Unmarshal(raw, &plugins) != nil {
			return nil, &KeyError{"plugins", "must be a list of objects"}
		}
	}
	var others []string
	for _, plugin := range plugins {
		var kind string
		if json.Unmarshal(plugin["type"], &kind) == nil && (kind == Type || kind == OfficialType) {
			plugin["name"], plugin["cniVersion"] = top["name"], top["cniVersion"]
			return plugin, nil
		}
		others = append(others, kind)
	}
	return nil, fmt.Errorf("%w, only %.80q", ErrNotOurs, others)
}

func parse(top object, g *given) (*Config, error) {
	c := &Config{Bare: top["contrail"] == nil || string(top["contrail"]) == "null", Unknown: g.unknown}
	c.setHeader(g, top)
	for _, s := range settings {
		name := s.Name
		if !g.has(name) && g.has(s.flat) {
			name = s.flat
		}
		if s.Default != "" {
			_ = s.set(c, s.Default)
		}
		if !g.has(name) {
			continue
		}
		changed := *c // a bad value leaves the default
		if g.check(name, s.set(&changed, g.text[name])) {
			*c = changed
		}
	}
	c.setFlatOnly(g)
	if !g.has("apiserver.tls") {
		c.APIServer.TLS = c.APIServer.CredentialsFile != ""
	}
	c.OfficialDir = cmp.Or(c.OfficialDir, filepath.Join(c.Dir, "vm"))
	// The combination is checked twice. A "state-dir" that equals "dir" is refused and then
	// gets its default, and that default can equal "dir" too.
	err := cmp.Or(g.err, c.checkCombination())
	if c.StateDir == "" || c.StateDir == c.Dir {
		c.StateDir = filepath.Join(filepath.Dir(c.Dir), "cni")
	}
	return c, cmp.Or(err, c.checkCombination())
}

func (c *Config) setHeader(g *given, top object) {
	for name, field := range map[string]*string{"cniVersion": &c.CNIVersion, "name": &c.Name, "type": &c.Type} {
		if raw := top[name]; raw != nil && json.Unmarshal(raw, field) != nil {
			g.check(name, errors.New("must be a string"))
		}
	}
	c.CNIVersion = cmp.Or(c.CNIVersion, "0.1.0") // as the spec says
	if supported := version.All.SupportedVersions(); !slices.Contains(supported, c.CNIVersion) {
		g.check("cniVersion", fmt.Errorf("%.80q is not one of %q", c.CNIVersion, supported))
		c.CNIVersion = version.Current()
	}
	if c.Name == "" {
		g.check("name", errors.New("it is not set"))
	}
	if !IsIdentifier(c.Name) {
		g.check("name", fmt.Errorf("%.80q is not a letter or digit followed by letters, digits and _.-", c.Name))
		c.Name = Type
	}
}

// IsIdentifier reports whether the CNI spec allows text as a network's name or
// as a container ID.
func IsIdentifier(text string) bool {
	const alphanumeric = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	return text != "" && strings.Contains(alphanumeric, text[:1]) && strings.Trim(text, alphanumeric+"_.-") == ""
}

func (c *Config) checkCombination() error {
	noAPI := len(c.APIServer.Addresses) == 0
	switch {
	case c.Network != nil && noAPI:
		return &KeyError{"apiserver.address", `is needed with "network"`}
	case c.Lookup == LookupAPIServer && noAPI:
		return &KeyError{"apiserver.address", `is needed with "lookup": "apiserver"`}
	case c.Network != nil && c.Lookup == LookupAgent:
		return &KeyError{"lookup", `cannot be "agent" with "network", which works through the config API`}
	case c.VIFType == Macvlan && (c.Network != nil || c.Lookup == LookupAPIServer):
		return &KeyError{"vif-type", `"macvlan" looks pods up in the agent, so it goes with neither "network" nor "lookup": "apiserver"`}
	case c.APIServer.CAFile != "" && !c.APIServer.TLS && c.APIServer.CredentialsFile == "":
		return &KeyError{"apiserver.ca-file", `has no effect unless "apiserver.tls" is true`}
	case c.StateDir == c.Dir:
		return &KeyError{"state-dir", `must differ from "dir", which the agent reads`}
	}
	return nil
}
