package config

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/opencontrail/cni/internal/netconf"
)

// APIServerKey is the one key whose flag is not named after it.
const APIServerKey = "apiserver.address"

// FlagName is the flag for a config key, without its dashes.
func FlagName(key string) string {
	if key == APIServerKey {
		return "apiserver"
	}
	return strings.ReplaceAll(key, ".", "-")
}

// KeyFlags builds a struct with one flag for each config key, so that the
// flags and their help cannot drift from internal/netconf. Values stay text, for
// netconf to judge.
func KeyFlags() kong.Plugins {
	var fields []reflect.StructField
	for i, key := range netconf.Keys() {
		help := key.Help
		if key.Default != "" {
			help = fmt.Sprintf("%s (default: %s).", strings.TrimSuffix(help, "."), key.Default)
		}
		field := reflect.StructField{Name: fmt.Sprint("Key", i), Type: reflect.TypeFor[string]()}
		tag := fmt.Sprintf("name:%q help:%q", FlagName(key.Name), help)
		if key.IsBool() {
			field.Type = reflect.TypeFor[*bool]() // false differs from not given
		} else {
			tag += ` placeholder:"VALUE"`
		}
		field.Tag = reflect.StructTag(tag)
		fields = append(fields, field)
	}
	return kong.Plugins{reflect.New(reflect.StructOf(fields)).Interface()}
}

// Given returns the settings that the user made, by key.
func (f *Flags) Given() map[string]string {
	settings := map[string]string{}
	flags := reflect.ValueOf(f.Keys[0]).Elem()
	for i, key := range netconf.Keys() {
		if value := flags.Field(i); !value.IsZero() {
			settings[key.Name] = fmt.Sprint(reflect.Indirect(value).Interface())
		}
	}
	return settings
}
