//go:build vrouter

package vrouter

import (
	"testing"

	wire "github.com/opencontrail/cni/pkg/vrouter"
	"github.com/opencontrail/cni/test/testbed"
)

// ADD takes an unreadable page for the kernel module too, so no test of ADD would notice a wrong one.
func TestTheAgentIsSeenToRunInTheKernel(t *testing.T) {
	inKernel, err := wire.NewIntrospect("127.0.0.1:8085").InKernel(t.Context())
	testbed.Must(t, err)
	testbed.AssertSame(t, "in the kernel", true, inKernel)
}
