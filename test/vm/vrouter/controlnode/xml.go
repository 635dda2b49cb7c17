package controlnode

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html"
	"strings"
)

func escape(text string) string { return html.EscapeString(text) }

// toXML spells a value of the config API as IF-MAP does: names have hyphens
// for underscores, a list repeats its element, and a null is left out.
func toXML(name string, value json.RawMessage) (string, error) {
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.UseNumber()
	var out strings.Builder
	err := writeValue(&out, strings.ReplaceAll(name, "_", "-"), decoder)
	return out.String(), err
}

func writeValue(out *strings.Builder, name string, decoder *json.Decoder) error {
	token, err := decoder.Token()
	switch {
	case err != nil || token == nil:
		return err
	case token == json.Delim('['):
		for err == nil && decoder.More() {
			err = writeValue(out, name, decoder)
		}
	case token == json.Delim('{'):
		fmt.Fprintf(out, "<%s>", name)
		for err == nil && decoder.More() {
			if token, err = decoder.Token(); err == nil {
				err = writeValue(out, strings.ReplaceAll(fmt.Sprint(token), "_", "-"), decoder)
			}
		}
		fmt.Fprintf(out, "</%s>", name)
	default:
		fmt.Fprintf(out, "<%s>%s</%[1]s>", name, escape(fmt.Sprint(token)))
		return nil
	}
	if err == nil {
		_, err = decoder.Token() // the closing bracket
	}
	return err
}
