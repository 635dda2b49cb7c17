package main

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
)

// object is a JSON object whose members stay undecoded, so that those which
// are not ours pass through an edit as they are.
type object map[string]json.RawMessage

// valueOf returns the zero value for a key that is missing or of another type.
func valueOf[T string | object | []object](o object, key string) (value T) {
	_ = json.Unmarshal(o[key], &value)
	return value
}

func (o object) text(key string) string { return valueOf[string](o, key) }

// take gives o the values that from has for these keys, or their absence.
func (o object) take(from object, keys ...string) {
	for _, key := range keys {
		o[key] = from[key]
		if o[key] == nil {
			delete(o, key)
		}
	}
}

// equal ignores layout and the order of keys, which other editors change.
func (o object) equal(other object) bool { return maps.EqualFunc(o, other, equalJSON) }

func equalJSON(a, b json.RawMessage) bool {
	var objects [2]object
	var lists [2][]json.RawMessage
	var texts [2]string
	switch {
	case json.Unmarshal(a, &objects[0]) == nil && json.Unmarshal(b, &objects[1]) == nil:
		return objects[0].equal(objects[1])
	case json.Unmarshal(a, &lists[0]) == nil && json.Unmarshal(b, &lists[1]) == nil:
		return slices.EqualFunc(lists[0], lists[1], equalJSON)
	case json.Unmarshal(a, &texts[0]) == nil && json.Unmarshal(b, &texts[1]) == nil:
		return texts[0] == texts[1]
	}
	return bytes.Equal(a, b)
}

func encode[T string | object | []object | listEntry](value T) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(value) // raw members come from a decoder or from here, so they are valid
	return out.Bytes()
}
