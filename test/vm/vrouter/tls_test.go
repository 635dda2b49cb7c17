//go:build vrouter

package vrouter

import (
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
	folder           string
	wantsCertificate bool // of its clients
}

func (s introspectTLS) caFile() string   { return filepath.Join(s.folder, "certs/ca-cert.pem") }
func (s introspectTLS) certFile() string { return filepath.Join(s.folder, "certs/server.pem") }
func (s introspectTLS) keyFile() string  { return filepath.Join(s.folder, "private/server-privkey.pem") }

func (s introspectTLS) agentSettings() []string {
	return []string{
		"[SANDESH]",
		"introspect_ssl_enable=true",
		"introspect_ssl_insecure=" + strconv.FormatBool(!s.wantsCertificate),
		"sandesh_ca_cert=" + s.caFile(),
		"sandesh_server_certfile=" + s.certFile(),
		"sandesh_server_keyfile=" + s.keyFile(),
	}
}

// enable restarts the agent with TLS, until the test ends.
func (s introspectTLS) enable(t *testing.T) {
	t.Helper()
	ca := newAuthority(t)
	own := ca.issue(t, "node1")
	t.Cleanup(func() { testbed.Must(t, os.RemoveAll(s.folder)) })
	for path, data := range map[string][]byte{s.caFile(): ca.certificatePEM(), s.certFile(): own.certificatePEM(), s.keyFile(): own.keyPEM()} {
		testbed.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		testbed.Must(t, os.WriteFile(path, data, 0o600))
	}
	restartAgent(t, s.agentSettings()...)
	readIntrospectWith(t, ca.clientOf(own))
	await(t, "introspect says over TLS that the agent is connected", connected)
}

func TestIntrospectBehindTLS(t *testing.T) {
	for name, setup := range map[string]introspectTLS{
		"with no client certificate":  {folder: "/etc/elsewhere"},
		"with the node's certificate": {folder: usualTLSFolder, wantsCertificate: true},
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
	setup := introspectTLS{folder: "/etc/elsewhere", wantsCertificate: true}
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
