package netconf

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Render writes a .conf file in the nested dialect, with exactly the given
// settings: text by Key.Name, where a list is comma-separated. What it returns
// is valid; a bad setting gives a *KeyError.
func Render(cniVersion, name, pluginType string, values map[string]string) ([]byte, error) {
	groups := map[string]object{"": {}, "vrouter": {}, "apiserver": {}, "log": {}}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		i := slices.IndexFunc(settings, func(s setting) bool { return s.Name == key })
		if i < 0 {
			return nil, &KeyError{key, "there is no such key"}
		}
		if !utf8.ValidString(values[key]) {
			return nil, &KeyError{key, "is not valid UTF-8"}
		}
		group, member, nested := strings.Cut(key, ".")
		if !nested {
			group, member = "", key
		}
		groups[group][member] = encodeValue(settings[i].shape, strings.TrimSpace(values[key]))
	}
	for _, group := range []string{"vrouter", "apiserver"} {
		if len(groups[group]) > 0 {
			groups[""][group] = encode(groups[group])
		}
	}
	file := struct {
		CNIVersion   string          `json:"cniVersion"`
		Name         string          `json:"name"`
		Type         string          `json:"type"`
		Capabilities map[string]bool `json:"capabilities,omitempty"`
		Contrail     object          `json:"contrail"`
		Log          object          `json:"log,omitempty"`
	}{CNIVersion: cniVersion, Name: name, Type: pluginType, Contrail: groups[""], Log: groups["log"]}
	file.Capabilities = map[string]bool{PortMappings: true}
	if values["network"] != "" {
		file.Capabilities["ips"], file.Capabilities["mac"] = true, true
	}
	data, err := json.MarshalIndent(file, "", "  ")
	if err != nil {
		return nil, err
	}
	if _, err := ParseLeniently(data); err != nil {
		return nil, err
	}
	return append(data, '\n'), nil
}

// encodeValue leaves text that does not fit its shape a string, for the parser to refuse.
func encodeValue(s shape, text string) json.RawMessage {
	if number, err := strconv.Atoi(text); s == asNumber && err == nil {
		return encode(number)
	}
	if truth, err := strconv.ParseBool(text); s == asBool && err == nil {
		return encode(truth)
	}
	if items := split(text, ","); s == asList && len(items) > 1 {
		return encode(items)
	}
	return encode(text)
}

func encode[T int | bool | string | []string | object](value T) json.RawMessage {
	data, _ := json.Marshal(value) // none of these types can fail
	return data
}
