// Package sandboxes_test has pods and kernels that are unlike the usual ones.
package sandboxes_test

import (
	"net/netip"
	"os/exec"
	"strings"
	"testing"

	types100 "github.com/containernetworking/cni/pkg/types/100"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

const (
	four = "default-domain:demo:four" // the default
	both = "default-domain:demo:both"
	six  = "default-domain:demo:six"
)

var options = testbed.Options{Sim: contrailsim.Options{Networks: []contrailsim.Network{
	{Name: four, Subnets: contrailsim.Subnets("10.32.0.0/24")},
	{Name: both, Subnets: contrailsim.Subnets("10.1.0.0/24", "fd00:1::/64"), DualStackPods: true},
	{Name: six, Subnets: contrailsim.Subnets("fd00:3::/80")},
}}}

// output ends the test unless the program succeeds.
func output(t *testing.T, program string, args ...string) string {
	t.Helper()
	out, err := exec.Command(program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, out)
	}
	return string(out)
}

func assertSays(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

func must(t *testing.T, call *testbed.Call) *types100.Result {
	t.Helper()
	result, err := call.Run()
	if err != nil {
		t.Fatalf("%s: %v", call.Verb, err)
	}
	return result
}

func reported(result *types100.Result) (addrs []netip.Addr) {
	for _, ip := range result.IPs {
		addrs = append(addrs, netip.MustParseAddr(ip.Address.IP.String()))
	}
	return addrs
}
