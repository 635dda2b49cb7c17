//go:build vrouter

package vrouter

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/opencontrail/cni/test/testbed"
)

// usualTLSFolder is where Contrail's deployers put a node's certificate.
const usualTLSFolder = "/etc/contrail/ssl"

// introspectTLS is one way to put introspect behind TLS.
type introspectTLS struct {
	Folder           string
	WantsCertificate bool // of its clients
}

func (s introspectTLS) caFile() string   { return filepath.Join(s.Folder, "certs/ca-cert.pem") }
func (s introspectTLS) certFile() string { return filepath.Join(s.Folder, "certs/server.pem") }
func (s introspectTLS) keyFile() string  { return filepath.Join(s.Folder, "private/server-privkey.pem") }

func (s introspectTLS) agentSettings() []string {
	return []string{
		"[SANDESH]",
		"introspect_ssl_enable=true",
		"introspect_ssl_insecure=" + strconv.FormatBool(!s.WantsCertificate),
		"sandesh_ca_cert=" + s.caFile(),
		"sandesh_server_certfile=" + s.certFile(),
		"sandesh_server_keyfile=" + s.keyFile(),
	}
}

// install gives each node its certificate, and has the tests speak TLS to its introspect, until this one ends.
func (s introspectTLS) install(t *testing.T, nodes ...*machine) {
	t.Helper()
	ca := newAuthority(t)
	for _, m := range nodes {
		own := ca.issue(t, m.name)
		t.Cleanup(func() {
			_, err := removeCertificate(m, s)
			testbed.Must(t, err)
		})
		_, err := installCertificate(m, nodeCertificate{s, ca.certificatePEM(), own.certificatePEM(), own.keyPEM()})
		testbed.Must(t, err)
	}
}

// nodeCertificate holds the files of one node, as PEM.
type nodeCertificate struct {
	Setup                introspectTLS
	CA, Certificate, Key []byte
}

var installCertificate = onEitherNode("installCertificate", func(c nodeCertificate) (nothing, error) {
	for path, data := range map[string][]byte{c.Setup.caFile(): c.CA, c.Setup.certFile(): c.Certificate, c.Setup.keyFile(): c.Key} {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data, 0o600)); err != nil {
			return nothing{}, err
		}
	}
	own, err := tls.X509KeyPair(c.Certificate, c.Key)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(c.CA)
	readIntrospectWith(&tls.Config{RootCAs: roots, ServerName: here.name, Certificates: []tls.Certificate{own}})
	return nothing{}, err
})

var removeCertificate = onEitherNode("removeCertificate", func(s introspectTLS) (nothing, error) {
	readIntrospectWith(nil)
	return nothing{}, os.RemoveAll(s.Folder)
})

// enable restarts node1's agent with TLS, until the test ends.
func (s introspectTLS) enable(t *testing.T) {
	t.Helper()
	s.install(t, node1)
	node1.restartAgent(t, s.agentSettings()...)
	await(t, "introspect says over TLS that the agent is connected", connected)
}

func TestIntrospectBehindTLS(t *testing.T) {
	for name, setup := range map[string]introspectTLS{
		"with no client certificate":  {Folder: "/etc/elsewhere"},
		"with the node's certificate": {Folder: usualTLSFolder, WantsCertificate: true},
	} {
		t.Run(name, func(t *testing.T) {
			setup.enable(t)
			t.Run("only the first ADD makes the agent log an error", assertAgentLogStaysQuiet)
			t.Run("an inactive port", TestDeadPortIsReported)
			t.Run("a lost control node", TestLostControlNodeIsReported)
		})
	}
	t.Run("and plain again", TestDeadPortIsReported)
}

// The first call may have to find out that plain HTTP is refused. No later one may try it.
func assertAgentLogStaysQuiet(t *testing.T) {
	begin(t)
	runningPod(t)
	before := handshakeErrors(t)
	for range 2 {
		web, added := runningPod(t)
		testbed.Must(t, node.Check(web, added))
		command(t, 0, "doctor")
	}
	monitor, err := testbed.StartMonitor(time.Second)
	testbed.Must(t, err)
	defer monitor.Kill()
	await(t, "the monitor has seen the ports", func() bool { return monitor.Metric(`opencontrail_ports{state="ok"}`) == 3 })
	after := handshakeErrors(t)
	if after != before {
		t.Errorf("the agent has logged %d failed handshakes:\n%s", after-before, tail(agentLog))
	}

	if reply, err := client.Get("http://" + introspectAddress); err == nil {
		reply.Body.Close()
		t.Fatal("introspect answers in plain HTTP")
	}
	await(t, "the test's own plain request is counted", func() bool { return handshakeErrors(t) > after })
}

func handshakeErrors(t *testing.T) int {
	t.Helper()
	log, err := os.ReadFile(agentLog)
	testbed.Must(t, err)
	return len(regexp.MustCompile(`(?i).*handshake.*`).FindAll(log, -1))
}

func TestClientCertificateInAnotherPlace(t *testing.T) {
	setup := introspectTLS{Folder: "/etc/elsewhere", WantsCertificate: true}
	setup.enable(t)
	t.Run("unnamed, pods start and doctor says what it cannot see", func(t *testing.T) {
		begin(t)
		web, added := runningPod(t)
		web.AssertReaches(t, web.Gateways()...)
		testbed.Must(t, node.Check(web, added))
		testbed.AssertSays(t, command(t, 0, "doctor"), "asks for a client certificate", "vrouter.cert-file")
	})
	t.Run("named by the keys, it shows an inactive port", func(t *testing.T) {
		begin(t)
		node.Configure(t, node.Config.With("vrouter.cert-file", setup.certFile()).With("vrouter.key-file", setup.keyFile()))
		assertDeadPortIsReported(t)
	})
}
