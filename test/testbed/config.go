package testbed

import (
	"bytes"
	_ "embed" // for the two config files
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Config is a network config. Its methods return changed copies, and panic on
// JSON that is not an object, which is a mistake in the test.
type Config []byte

// The two config files that clusters already have.
var (
	// NestedConfig is of type "opencontrail" and CNI version 0.2.0.
	//go:embed testdata/11-opencontrail.conf
	NestedConfig Config
	// FlatConfig is the official plugin's: type "contrail-k8s-cni", version 0.3.1.
	//go:embed testdata/10-contrail.conf
	FlatConfig Config
)

// Version sets cniVersion.
func (c Config) Version(version string) Config { return c.Set("cniVersion", version) }

// With sets a key of the "contrail" object, such as "timeout" or "vrouter.port".
func (c Config) With(key string, value any) Config { return c.Set("contrail."+key, value) }

// Set sets the key at a dotted path, or with nil removes it. For a key that
// holds a dot, use Patch.
func (c Config) Set(path string, value any) Config {
	for _, key := range slices.Backward(strings.Split(path, ".")) {
		value = map[string]any{key: value}
	}
	return c.Patch(string(marshal(value)))
}

// Patch applies a JSON merge patch (RFC 7386).
func (c Config) Patch(patch string) Config { return marshal(merge(members(c), members([]byte(patch)))) }

// Chain returns a conflist of this config followed by other plugins, each
// given as JSON.
func (c Config) Chain(plugins ...string) Config {
	top := members(c)
	list := []json.RawMessage{json.RawMessage(c.Patch(`{"name": null, "cniVersion": null}`))}
	for _, plugin := range plugins {
		list = append(list, json.RawMessage(plugin))
	}
	// Merging leaves out a key that the config lacks; libcni refuses a null.
	return Config("{}").Patch(string(marshal(object{"name": top["name"], "cniVersion": top["cniVersion"], "plugins": marshal(list)})))
}

func (c Config) String() string { return string(c) }

type object map[string]json.RawMessage

func members(data []byte) object {
	o := object{}
	if err := json.Unmarshal(data, &o); err != nil {
		panic(fmt.Sprintf("config %q: %v", data, err))
	}
	return o
}

func marshal(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

func merge(target, patch object) object {
	isObject := func(value []byte) bool { return bytes.HasPrefix(value, []byte("{")) }
	for key, value := range patch {
		switch {
		case string(value) == "null":
			delete(target, key)
		case isObject(value) && isObject(target[key]):
			target[key] = marshal(merge(members(target[key]), members(value)))
		case isObject(value):
			target[key] = marshal(merge(object{}, members(value)))
		default:
			target[key] = value
		}
	}
	return target
}
