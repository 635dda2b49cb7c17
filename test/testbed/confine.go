//go:build !nested && !vrouter

package testbed

import (
	"testing"

	"github.com/opencontrail/cni/test/confine"
)

// A suite that imports the test bed is confined outside its nodes too. The
// suites of the build tags above run in a throwaway guest, which has no Go.
func init() {
	if testing.Testing() {
		confine.TestsThatBuild()
	}
}
