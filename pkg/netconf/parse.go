package netconf

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/containernetworking/cni/pkg/version"
)

// ErrNotOurs is ParseFile's answer to another plugin's config.
var ErrNotOurs = errors.New(`the config has no plugin of type "` + Type + `" or "` + OfficialType + `"`)

// Parse validates one plugin's config, as a runtime sends it on stdin. A bad
// value gives a *KeyError; any other error means that data is not a config.
func Parse(data []byte) (*Config, error) {
	top, err := decodeObject(data)
	if err != nil {
		return nil, err
	}
	return parse(top)
}

// ParseFile validates this plugin's part of a .conf or .conflist file.
func ParseFile(data []byte) (*Config, error) {
	top, err := decodeObject(data)
	if err != nil {
		return nil, err
	}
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
			return parse(plugin)
		}
		others = append(others, kind)
	}
	return nil, fmt.Errorf("%w, only %.80q", ErrNotOurs, others)
}

func parse(top object) (*Config, error) {
	g, err := flatten(top)
	if err != nil {
		return nil, err
	}
	c := &Config{Unknown: g.unknown}
	if err := c.setHeader(top); err != nil {
		return nil, err
	}
	for _, s := range settings {
		name := s.Name
		if !g.has(name) && g.has(s.flat) {
			name = s.flat
		}
		if text := cmp.Or(g.text[name], s.Default); text != "" {
			if err := s.set(c, text); err != nil {
				return nil, &KeyError{name, err.Error()}
			}
		}
	}
	if err := c.setFlatOnly(g); err != nil {
		return nil, err
	}
	c.OfficialDir = cmp.Or(c.OfficialDir, filepath.Join(c.Dir, "vm"))
	c.StateDir = cmp.Or(c.StateDir, filepath.Join(filepath.Dir(c.Dir), "cni"))
	if err := c.checkCombination(); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Config) setHeader(top object) error {
	for name, field := range map[string]*string{"cniVersion": &c.CNIVersion, "name": &c.Name, "type": &c.Type} {
		if raw := top[name]; raw != nil && json.Unmarshal(raw, field) != nil {
			return &KeyError{name, "must be a string"}
		}
	}
	c.CNIVersion = cmp.Or(c.CNIVersion, "0.1.0") // as the spec says
	if supported := version.All.SupportedVersions(); !slices.Contains(supported, c.CNIVersion) {
		return &KeyError{"cniVersion", fmt.Sprintf("%.80q is not one of %q", c.CNIVersion, supported)}
	}
	if c.Name == "" {
		return &KeyError{"name", "it is not set"}
	}
	if !IsIdentifier(c.Name) {
		return &KeyError{"name", fmt.Sprintf("%.80q is not a letter or digit followed by letters, digits and _.-", c.Name)}
	}
	return nil
}

// IsIdentifier reports whether the CNI spec allows text as a network's name or
// as a container ID.
func IsIdentifier(text string) bool {
	const alphanumeric = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	return text != "" && strings.Contains(alphanumeric, text[:1]) && strings.Trim(text, alphanumeric+"_.-") == ""
}

// setFlatOnly applies the keys in flatOnly, unless a nested key overrides them.
func (c *Config) setFlatOnly(g *given) (err error) {
	if g.has("config-dir") && !g.has("dir") {
		if c.OfficialDir, err = parsePath(g.text["config-dir"]); err != nil {
			return &KeyError{"config-dir", err.Error()}
		}
		if c.Dir = c.OfficialDir; filepath.Base(c.Dir) == "vm" {
			c.Dir = filepath.Dir(c.Dir)
		}
	}
	if g.has("log-file") && !g.has("log.dir") {
		if c.LogFile, err = parsePath(g.text["log-file"]); err != nil {
			return &KeyError{"log-file", err.Error()}
		}
	}
	if !g.has("timeout") {
		// The official plugin's defaults, whose product is ours.
		seconds, err := between(1, 3600)(cmp.Or(g.text["poll-timeout"], "3"))
		if err != nil {
			return &KeyError{"poll-timeout", err.Error()}
		}
		retries, err := between(1, 100000)(cmp.Or(g.text["poll-retries"], "20"))
		if err != nil {
			return &KeyError{"poll-retries", err.Error()}
		}
		c.Timeout = min(time.Duration(seconds*retries)*time.Second, maxTimeout)
	}
	// Releases 5.1 to 1912 have a boolean here, which names no process.
	if _, err := strconv.ParseBool(g.text["meta-plugin"]); err != nil {
		c.MetaPlugin = g.text["meta-plugin"]
	}
	return nil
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
