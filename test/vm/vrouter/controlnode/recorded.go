package controlnode

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/opencontrail/cni/test/contrailsim"
)

// Recorded is a Source of objects that a real config API held.
type Recorded map[string]contrailsim.Document

// Documents returns the objects by uuid.
func (r Recorded) Documents() map[string]contrailsim.Document { return r }

// OnChange does nothing, since a recording never changes.
func (Recorded) OnChange(func()) {}

// ReadRecorded reads a file of the config API's replies to GET, one to a line.
func ReadRecorded(path string) (Recorded, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	all := Recorded{}
	for line := range bytes.Lines(data) {
		var reply map[string]json.RawMessage
		if err := json.Unmarshal(line, &reply); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		for kind, object := range reply {
			d, err := documentOf(kind, object)
			if err != nil {
				return nil, fmt.Errorf("%s: %s: %w", path, kind, err)
			}
			all[d.UUID] = d
		}
	}
	return all, nil
}

func documentOf(kind string, object json.RawMessage) (contrailsim.Document, error) {
	var identity struct {
		UUID   string   `json:"uuid"`
		Name   []string `json:"fq_name"`
		Parent string   `json:"parent_uuid"`
	}
	var members map[string]json.RawMessage
	if err := errors.Join(json.Unmarshal(object, &identity), json.Unmarshal(object, &members)); err != nil {
		return contrailsim.Document{}, err
	}
	d := contrailsim.Document{
		Type: kind, UUID: identity.UUID, Name: strings.Join(identity.Name, ":"), Parent: identity.Parent,
		Properties: map[string]json.RawMessage{}, Refs: map[string]json.RawMessage{},
	}
	for name, value := range members {
		switch {
		case strings.HasSuffix(name, "_refs") && !strings.HasSuffix(name, "_back_refs"):
			if err := addRefs(d, value); err != nil {
				return contrailsim.Document{}, fmt.Errorf("%s: %w", name, err)
			}
		case isProperty(name, value):
			d.Properties[name] = value
		}
	}
	return d, nil
}

func addRefs(d contrailsim.Document, list json.RawMessage) error {
	var refs []struct {
		UUID string          `json:"uuid"`
		Attr json.RawMessage `json:"attr"`
	}
	if err := json.Unmarshal(list, &refs); err != nil {
		return err
	}
	for _, ref := range refs {
		d.Refs[ref.UUID] = ref.Attr
	}
	return nil
}

func isProperty(name string, value json.RawMessage) bool {
	switch name {
	case "uuid", "name", "parent_uuid", "parent_type":
		return false
	}
	// The lists are the fq_name, the children and the back refs.
	return !bytes.HasPrefix(value, []byte("["))
}
