// Package diagnose is what the plugin does when a person runs it.
package diagnose

import (
	"fmt"
	"io"
)

// Main runs one command and returns its exit status.
func Main(_ []string, version string, stdout, _ io.Writer) int {
	fmt.Fprintln(stdout, "opencontrail", version)
	return 0
}
