package diagnose

import (
	"fmt"
	"io"
	"strings"
	"unicode"
)

func text(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

// Printable escapes what a terminal would act on, in a way that is also valid in
// a JSON string. Names come from runtimes and from Contrail.
func Printable(text string) string {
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

func printLine(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, Printable(fmt.Sprintf(format, args...)))
}
