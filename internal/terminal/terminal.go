// Package terminal prints text that came from runtimes, from Kubernetes or from Contrail,
// so that a terminal shows it and does not act on it.
package terminal

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode"
)

// Escape spells out what a terminal would act on, in a way that is also valid in a JSON string.
func Escape(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// PrintLine prints one line, escaped.
func PrintLine(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, Escape(fmt.Sprintf(format, args...)))
}

// PrintJSON prints a value as indented JSON, escaped. Its type must be one that always encodes.
func PrintJSON(w io.Writer, value any) {
	data, _ := json.MarshalIndent(value, "", "  ")
	for line := range strings.SplitSeq(string(data), "\n") {
		fmt.Fprintln(w, Escape(line))
	}
}
