package integration

import (
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

const (
	caFile          = "/etc/ca.pem"
	credentialsFile = "/etc/cni-credentials.json"
	// The stem survives any quoting of the password, so it is what tests search for.
	passwordStem = "correct-horse"
	password     = passwordStem + ` "é\<`
)

// securedNode is a node whose config API demands TLS and a token, and whose config has both.
type securedNode struct {
	*testbed.Node
	t       *testing.T
	printed strings.Builder
}

// forBothSources fails the test if a password or token reaches the log, stdout or stderr.
func forBothSources(t *testing.T, apiAddresses []string, body func(*testing.T, *securedNode)) {
	opts := testbed.Options{Sim: contrailsim.Options{
		API: apiAddresses, TLS: true, Keystone: &contrailsim.Credentials{User: "cni", Password: password, Project: "demo", V2: true},
	}}
	for source, patch := range map[string]string{"standalone": `{}`, "apiserver": `{"contrail": {"network": null, "lookup": "apiserver"}}`} {
		t.Run(source, func(t *testing.T) {
			t.Parallel()
			onStandaloneNodes(t, opts, func(t *testing.T, node *testbed.Node) {
				// TLS follows from the credentials.
				node.Configure(t, node.Config.Patch(patch).With("log.level", "debug").
					With("apiserver.ca-file", caFile).With("apiserver.credentials-file", credentialsFile))
				s := &securedNode{Node: node, t: t}
				testbed.Must(t, os.WriteFile(caFile, node.Sim.CA, 0o644))
				s.writeCredentials("/v3", password, 0o600)
				body(t, s)
				s.assertNoSecretShown()
			})
		})
	}
}

func (s *securedNode) writeCredentials(version, password string, mode os.FileMode) {
	data, err := json.Marshal(map[string]string{
		"auth-url": s.Sim.Keystone.URL() + version, "username": "cni", "password": password, "project": "demo",
	})
	testbed.Must(s.t, err)
	testbed.Must(s.t, os.WriteFile(credentialsFile, data, mode))
	testbed.Must(s.t, os.Chmod(credentialsFile, mode))
}

// run makes one call, for which the node has another config.
func (s *securedNode) run(verb string, pod *testbed.Sandbox, config testbed.Config) error {
	defer s.Configure(s.t, s.Config)
	s.Configure(s.t, config)
	process, err := s.Call(verb, pod).Start()
	testbed.Must(s.t, err)
	_, err = process.Wait()
	s.printed.WriteString(process.Stdout.String() + process.Stderr.String())
	return err
}

// addAndDel takes a new pod through its whole life.
func (s *securedNode) addAndDel(name string) {
	s.t.Helper()
	pod := s.MustPod(s.t, name)
	testbed.Must(s.t, s.run("ADD", pod, s.Config))
	pod.AssertReaches(s.t, blueGateway)
	testbed.Must(s.t, s.run("DEL", pod, s.Config))
	s.AssertClean(s.t)
}

func (s *securedNode) assertRefused(config testbed.Config, code uint, says ...string) {
	s.t.Helper()
	testbed.AssertCNIError(s.t, s.run("ADD", s.MustPod(s.t, "refused"), config), code, says...)
	s.AssertClean(s.t)
}

func (s *securedNode) assertLogins(path string, want int) {
	s.t.Helper()
	testbed.AssertSame(s.t, "logins at "+path, want, s.Sim.Keystone.Count("POST", path))
}

func (s *securedNode) assertNoSecretShown() {
	secrets := []string{passwordStem}
	for _, r := range s.Sim.API.Requests() {
		secrets = append(secrets, r.Header.Values("X-Auth-Token")...)
	}
	log := s.Log()
	if log == "" {
		s.t.Error("there is no log to search")
	}
	for _, secret := range slices.Compact(secrets) {
		if strings.Contains(log+s.printed.String(), secret) {
			s.t.Errorf("the secret %s is in the log or in this output:\n%s", secret, &s.printed)
		}
	}
}

func TestTokenIsCachedRootOnlyAndRenewedOnceOnA401(t *testing.T) {
	t.Parallel()
	forBothSources(t, nil, func(t *testing.T, s *securedNode) {
		for version, path := range map[string]string{"/v3": "/v3/auth/tokens", "/v2.0": "/v2.0/tokens"} {
			s.writeCredentials(version, password, 0o600)
			s.addAndDel("first")
			s.addAndDel("second")
			s.assertLogins(path, 1)

			s.Sim.Keystone.ExpireTokens()
			s.addAndDel("third")
			s.assertLogins(path, 2)

			s.Sim.API.SetHook(always(contrailsim.Fault{Status: http.StatusUnauthorized}))
			s.assertRefused(s.Config, testbed.CodeBadConfig, "401", "apiserver.credentials-file")
			s.assertLogins(path, 3)
			s.Sim.API.SetHook(nil)
		}
		tokens := stateFiles(t, "token-*")
		if len(tokens) == 0 {
			t.Fatal("no token is cached")
		}
		for _, path := range tokens {
			info, err := os.Stat(path)
			testbed.Must(t, err)
			testbed.AssertSame(t, "the cache's mode", 0o600, info.Mode())
			testbed.Must(t, os.WriteFile(path, []byte("\x00torn"), 0o600))
		}
		s.addAndDel("after-a-torn-cache")
	})
}

func TestBadTLSAndCredentialsAreNamedAndShowNoSecret(t *testing.T) {
	t.Parallel()
	forBothSources(t, nil, func(t *testing.T, s *securedNode) {
		stranger := httptest.NewTLSServer(nil)
		stranger.Close()
		const wrongCA = "/etc/wrong-ca.pem"
		testbed.Must(t, os.WriteFile(wrongCA, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: stranger.Certificate().Raw}), 0o644))
		anonymous := s.Config.With("apiserver.credentials-file", nil).With("apiserver.tls", true)
		for _, config := range []testbed.Config{s.Config, anonymous} { // one meets Keystone first, and one the config API
			s.assertRefused(config.With("apiserver.ca-file", wrongCA), testbed.CodeBadConfig, "certificate", "apiserver.ca-file")
			s.assertRefused(config.With("apiserver.ca-file", nil), testbed.CodeBadConfig, "certificate", "apiserver.ca-file")
		}
		s.assertRefused(s.Config.With("apiserver.ca-file", "/etc/no-ca.pem"), testbed.CodeBadConfig, "apiserver.ca-file", "/etc/no-ca.pem")
		s.assertRefused(s.Config.With("apiserver.ca-file", credentialsFile), testbed.CodeBadConfig, "apiserver.ca-file", "no PEM")
		s.assertRefused(s.Config.With("apiserver.credentials-file", "/etc/none.json"), testbed.CodeBadConfig, "apiserver.credentials-file", "/etc/none.json")
		for _, mode := range []os.FileMode{0o644, 0o640} {
			s.writeCredentials("/v3", password, mode)
			s.assertRefused(s.Config, testbed.CodeBadConfig, credentialsFile, "chmod 600")
		}
		testbed.Must(t, os.Chmod(credentialsFile, 0o600))
		testbed.Must(t, os.WriteFile(credentialsFile, []byte(`{"password": `+password+`}`), 0o600))
		s.assertRefused(s.Config, testbed.CodeBadConfig, credentialsFile, "JSON")
		testbed.AssertSame(t, "requests so far", 0, len(s.Sim.Keystone.Requests())+len(s.Sim.API.Requests()))

		s.assertRefused(anonymous, testbed.CodeBadConfig, "401", "apiserver.credentials-file")
		for _, version := range []string{"/v3", "/v2.0"} {
			s.writeCredentials(version, passwordStem+"-wrong", 0o600)
			s.assertRefused(s.Config, testbed.CodeBadConfig, "Keystone", `"cni"`, "401", "apiserver.credentials-file")
			s.assertLogins(version, 1) // more could lock the account
		}

		// Servers may quote the request in an error.
		s.writeCredentials("/v3", password, 0o600)
		echo := func(r contrailsim.Request) contrailsim.Fault {
			return contrailsim.Fault{Status: http.StatusForbidden, Body: r.Header.Get("X-Auth-Token") + string(r.Body)}
		}
		for _, server := range []*contrailsim.Server{s.Sim.Keystone.Server, s.Sim.API} {
			server.SetHook(echo)
			s.assertRefused(s.Config, testbed.CodeBadConfig, server.Addr(), "403")
			server.SetHook(nil)
		}
		s.addAndDel("mended")
	})
}

func TestTokenGoesToAPlainServerOnlyIfTLSIsTurnedOff(t *testing.T) {
	t.Parallel()
	sim := contrailsim.Options{Networks: standaloneNetworks, Keystone: &contrailsim.Credentials{User: "cni", Password: password, Project: "demo"}}
	testbed.Run(t, testbed.Options{Sim: sim, NoInstall: true}, func(node *testbed.Node) {
		s := &securedNode{Node: node, t: t}
		s.writeCredentials("/v3", password, 0o600)
		flags := []string{"--network", blue, "--apiserver-credentials-file", credentialsFile}
		_, err := node.Install(flags...)
		testbed.Must(t, err)
		s.assertRefused(s.Config, testbed.CodeBadConfig, "plain HTTP", `set "apiserver.tls" to false`)
		testbed.AssertSame(t, "requests in the clear", 0, len(node.Sim.API.Requests()))

		node.ReplaceInstalled(t, node.Installed) // or the installer would keep it as the site's
		_, err = node.Install(append(flags, "--apiserver-tls=false")...)
		testbed.Must(t, err)
		s.addAndDel("web")
	})
}

func TestUninstallLeavesNoToken(t *testing.T) {
	t.Parallel()
	forBothSources(t, nil, func(t *testing.T, s *securedNode) {
		s.addAndDel("web")
		testbed.AssertSame(t, "cached tokens before", 1, len(stateFiles(t, "token-*")))
		if out, err := exec.Command(testbed.Installer, "uninstall").CombinedOutput(); err != nil {
			t.Fatalf("uninstall: %v\n%s", err, out)
		}
		testbed.AssertSame(t, "cached tokens afterwards", nil, stateFiles(t, "token-*"))
	})
}

func TestAddressesAreTriedInTurn(t *testing.T) {
	t.Parallel()
	const (
		down       = testbed.APIAddress + ":8081"
		silent     = testbed.APIAddress + ":8082"
		overloaded = testbed.APIAddress + ":8083"
		healthy    = testbed.APIAddress + ":8084"
	)
	forBothSources(t, []string{silent, overloaded, healthy}, func(t *testing.T, s *securedNode) {
		s.Sim.API.SetHook(func(r contrailsim.Request) contrailsim.Fault {
			return map[string]contrailsim.Fault{silent: {Hang: true}, overloaded: {Status: http.StatusServiceUnavailable}}[r.Local]
		})
		// The silent address costs a share of the timeout.
		s.Configure(t, s.Config.With("apiserver.address", []string{silent, down, overloaded, healthy}).With("timeout", "5s"))
		s.addAndDel("web")
		var asked []string
		for _, r := range s.Sim.API.Requests()[:4] {
			asked = append(asked, r.Local)
		}
		testbed.AssertSame(t, "the first addresses asked", []string{silent, overloaded, healthy, healthy}, asked)

		s.assertRefused(s.Config.With("apiserver.address", []string{down, overloaded}).With("timeout", shortTimeout),
			testbed.CodeTryLater, down, overloaded, "503")
	})
}
