package netconf

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// object is a JSON object whose members are not decoded yet.
type object map[string]json.RawMessage

// runtimeKeys are the top-level keys that belong to the CNI spec.
var runtimeKeys = []string{
	"cniVersion", "cniVersions", "name", "type", "args", "capabilities", "runtimeConfig", "prevResult",
	"cni.dev/valid-attachments", "cni.dev/attachments",
}

func decodeObject(data []byte) (object, error) {
	if len(data) > MaxSize {
		return nil, fmt.Errorf("the config is larger than the limit of %d bytes", MaxSize)
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	var members object
	err := json.Unmarshal(data, &members)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(data[:syntax.Offset], []byte("\n"))
		return nil, fmt.Errorf("the config is not JSON in UTF-8: line %d: %w", line, err)
	}
	if err != nil || members == nil {
		return nil, errors.New("the config is not a JSON object")
	}
	return members, nil
}

// given holds the text of each key that a config sets, by its dotted name.
type given struct {
	text    map[string]string
	unknown []string
	err     error // the first bad value
}

// check notes a key's problem, and reports whether it has none.
func (g *given) check(key string, problem error) bool {
	if problem != nil && g.err == nil {
		g.err = &KeyError{key, problem.Error()}
	}
	return problem == nil
}

// flatten collects the settings of a whole config.
func flatten(top object) *given {
	g := &given{text: map[string]string{}}
	// "log" goes first, so that one inside "contrail" overrides it.
	g.addGroup("log", "log.", top["log"])
	g.addGroup("contrail", "", top["contrail"])
	for _, name := range slices.Sorted(maps.Keys(top)) {
		if name != "log" && name != "contrail" && !slices.Contains(runtimeKeys, name) {
			g.unknown = append(g.unknown, name)
		}
	}
	return g
}

func (g *given) addGroup(group, prefix string, raw json.RawMessage) {
	var members object
	if raw != nil && json.Unmarshal(raw, &members) != nil {
		g.check(group, errors.New("must be an object, in braces"))
	}
	for _, member := range slices.Sorted(maps.Keys(members)) {
		switch name := prefix + member; {
		case name == "vrouter" || name == "apiserver" || name == "log":
			g.addGroup(name, name+".", members[member])
		case known(name):
			g.check(name, g.addValue(name, members[member]))
		default:
			g.unknown = append(g.unknown, "contrail."+name)
		}
	}
}

// addValue keeps a value as text, which is how a number may be written as a
// string and a string as a number. Null and "" leave the default in force.
func (g *given) addValue(name string, raw json.RawMessage) error {
	var text string
	var items []string
	switch {
	case json.Unmarshal(raw, &text) == nil:
	case raw[0] != '{' && raw[0] != '[':
		text = string(raw)
	case !isList(name):
		return errors.New("must be a single value, not a list or an object")
	case json.Unmarshal(raw, &items) == nil:
		text = strings.Join(items, ",")
	default:
		return errors.New("must be a string or a list of strings")
	}
	if text = strings.TrimSpace(text); text != "" {
		g.text[name] = text
	}
	return nil
}

func isList(name string) bool {
	return slices.ContainsFunc(settings, func(s setting) bool { return s.Name == name && s.shape == asList })
}

func (g *given) has(name string) bool { return g.text[name] != "" }
