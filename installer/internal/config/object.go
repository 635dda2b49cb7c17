package config

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
)

// Object is a JSON object whose members stay undecoded, so that those which
// are not ours pass through an edit as they are.
type Object map[string]json.RawMessage

// valueOf returns the zero value for a key that is missing or of another type.
func valueOf[T string | Object | []Object](o Object, key string) (value T) {
	_ = json.Unmarshal(o[key], &value)
	return value
}

// Text returns "" for a key that is missing or holds no string.
func (o Object) Text(key string) string { return valueOf[string](o, key) }

// Type is the program that an entry calls.
func (o Object) Type() string { return o.Text("type") }

// Data is the object as indented JSON.
func (o Object) Data() []byte { return encode(o) }

// take copies these keys from another object into o. A key that the other lacks is removed from o.
func (o Object) take(from Object, keys ...string) {
	for _, key := range keys {
		o[key] = from[key]
		if o[key] == nil {
			delete(o, key)
		}
	}
}

// Equal ignores layout and the order of keys, which other editors change.
func (o Object) Equal(other Object) bool { return maps.EqualFunc(o, other, equalJSON) }

func equalJSON(a, b json.RawMessage) bool { return bytes.Equal(canonical(a), canonical(b)) }

// canonical spells equal values alike. Numbers keep their text, since some are too large for a float.
func canonical(value json.RawMessage) json.RawMessage {
	var object Object
	var list []json.RawMessage
	var text string
	switch {
	case json.Unmarshal(value, &object) == nil:
		for key, member := range object {
			object[key] = canonical(member)
		}
		return encode(object)
	case json.Unmarshal(value, &list) == nil:
		for i, item := range list {
			list[i] = canonical(item)
		}
		return encode(list)
	case json.Unmarshal(value, &text) == nil:
		return encode(text)
	}
	return bytes.TrimSpace(value)
}

func encode[T string | Object | []Object | []json.RawMessage | listEntry](value T) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(value) // raw members come from a decoder or from here, so they are valid
	return out.Bytes()
}

// HasType reports whether one of the entries calls that program.
func HasType(entries []Object, plugin string) bool { return indexOfType(entries, plugin) >= 0 }

func indexOfType(entries []Object, plugin string) int {
	return slices.IndexFunc(entries, func(e Object) bool { return e.Type() == plugin })
}

func sameType(a, b Object) bool { return a.Type() == b.Type() }
