package integration

import (
	"crypto/tls"
	"fmt"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// The unaided tests are of what the plugin finds out for itself, so that no key has to be set.

// Where Contrail's deployers put a node's certificate.
const (
	usualCertFile = "/etc/contrail/ssl/certs/server.pem"
	usualKeyFile  = "/etc/contrail/ssl/private/server-privkey.pem"
)

// leastConfig has no setting at all.
var leastConfig = testbed.Config(`{"cniVersion": "1.1.0", "name": "opencontrail", "type": "opencontrail"}`)

func secureIntrospect(t *testing.T, node *testbed.Node, clientCert bool) contrailsim.NodeCertificate {
	t.Helper()
	certificate, err := node.Sim.Agent.SecureIntrospect(clientCert)
	testbed.Must(t, err)
	return certificate
}

func place(t *testing.T, certificate contrailsim.NodeCertificate, certFile, keyFile string) {
	t.Helper()
	writeFile(t, certFile, certificate.Cert)
	writeFile(t, keyFile, certificate.Key)
	testbed.Must(t, os.Chmod(keyFile, 0o600))
}

func TestIntrospectIsReadBehindTLS(t *testing.T) {
	eachCase(t, map[string]func(*testing.T, *testbed.Node){
		"no client certificate": func(t *testing.T, node *testbed.Node) { secureIntrospect(t, node, false) },
		"the node's, in its usual place": func(t *testing.T, node *testbed.Node) {
			place(t, secureIntrospect(t, node, true), usualCertFile, usualKeyFile)
		},
		"one that the keys name": func(t *testing.T, node *testbed.Node) {
			place(t, secureIntrospect(t, node, true), "/etc/site/node.crt", "/etc/site/node.key")
			node.Configure(t, node.Config.With("vrouter.cert-file", "/etc/site/node.crt").With("vrouter.key-file", "/etc/site/node.key"))
		},
	}, func(t *testing.T, node *testbed.Node, secure func(*testing.T, *testbed.Node)) {
		node.Configure(t, leastConfig)
		secure(t, node)
		testbed.AssertSays(t, doctor(t, node, 0).with("ok").of("control"), "connected")
		testbed.AssertSame(t, "plain requests", 1, node.Sim.Agent.Introspect.FailedHandshakes())

		web := node.MustPod(t, "web")
		added := node.MustAdd(t, web)
		m := startMonitor(t)
		m.await("opencontrail_control_node_up", 1)
		node.Sim.RemoveRoutingInstance(web.VMI())
		testbed.AssertCNIError(t, node.Check(web, added), testbed.CodeDrifted, "vrf-null")
		m.await(portsMetric("inactive"), 1)
		node.Sim.Agent.SetControlNode(false)
		m.assertPage("/readyz", 503, "no control node")
		testbed.AssertSame(t, "plain requests after that", 1, node.Sim.Agent.Introspect.FailedHandshakes())
	})
}

func TestIntrospectIsFollowedWhenItsTLSIsTurnedOnAndOff(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		assertRead := func() {
			t.Helper()
			found := byHandJSON[struct{ Findings findings }](t, 0, "doctor").Findings
			testbed.AssertSays(t, found.with("ok").of("control"), "connected")
		}
		for range 2 {
			assertRead()
			secureIntrospect(t, node, false)
			assertRead()
			testbed.Must(t, node.Sim.Agent.OpenIntrospect())
		}
	})
}

func TestWithoutAFittingClientCertificateAddGoesOnAndDoctorSaysWhatIsUnknown(t *testing.T) {
	type row struct {
		spoil func(*testing.T, *testbed.Node)
		says  []string
	}
	eachCase(t, map[string]row{
		"none": {func(*testing.T, *testbed.Node) {}, []string{"asks for a client certificate", "no such file", usualCertFile}},
		"another CA's": {func(t *testing.T, node *testbed.Node) {
			place(t, secureIntrospect(t, node, true), usualCertFile, usualKeyFile)
		}, []string{usualCertFile, "tls"}},
	}, func(t *testing.T, node *testbed.Node, c row) {
		node.Configure(t, leastConfig)
		c.spoil(t, node)
		secureIntrospect(t, node, true)
		web := attach(t, node, "web")
		web.AssertReaches(t, web.Gateways()...)
		warnings := doctor(t, node, 0).with("warn")
		testbed.AssertSays(t, warnings.of("control"), c.says...)
		testbed.AssertSays(t, fmt.Sprint(warnings), "vrouter.cert-file", "vrouter.key-file")
		testbed.AssertSays(t, warnings.of("unknown"), "cluster's name", `"k8s"`, "layer 2")
	})
}

// An agent on an old OpenSSL may have only RSA key exchange.
func TestIntrospectsTLSIsRememberedWhateverCiphersItOffers(t *testing.T) {
	type row struct {
		suite  uint16
		status string
		says   string
	}
	eachCase(t, map[string]row{
		"RSA key exchange":  {tls.TLS_RSA_WITH_AES_256_GCM_SHA384, "ok", "connected"},
		"none that we take": {tls.TLS_RSA_WITH_3DES_EDE_CBC_SHA, "warn", "handshake failure"},
	}, func(t *testing.T, node *testbed.Node, c row) {
		proxy := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: node.Sim.Agent.Introspect.Addr()}))
		proxy.TLS = &tls.Config{MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{c.suite}}
		proxy.StartTLS()
		defer proxy.Close()
		node.Configure(t, leastConfig.With("vrouter.introspect", proxy.Listener.Addr().String()))
		testbed.AssertSays(t, doctor(t, node, 0).with(c.status).of("control"), c.says)
	})
}
