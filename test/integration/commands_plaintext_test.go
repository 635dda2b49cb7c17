package integration

import (
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/testbed"
)

func TestCredentialsWithoutTLSEarnAWarning(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		tls      bool
		warnings int
	}{"plain": {false, 2}, "TLS": {true, 0}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sim := withKeystone
			sim.TLS = test.tls
			testbed.Run(t, testbed.Options{Sim: sim}, func(node *testbed.Node) {
				if test.tls {
					writeFile(t, "/etc/cni/ca.pem", string(node.Sim.CA))
					node.Configure(t, node.Config.With("apiserver.ca-file", "/etc/cni/ca.pem"))
				}
				logIn(t, node, keystonePassword)
				attach(t, node, "web")
				_, err := node.Call("STATUS", nil).Command().Output() // a runtime sends it every few seconds, so it must not warn
				testbed.Must(t, err)
				const warning = "will travel without TLS"
				testbed.AssertSame(t, "warnings in the log", test.warnings, strings.Count(node.Log(), warning))
				testbed.AssertSame(t, "doctor's warnings", test.warnings, strings.Count(doctor(t, node, 0).with("warn").of("TLS"), warning))
			})
		})
	}
}
