package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/opencontrail/cni/internal/configapi"
	"github.com/opencontrail/cni/internal/netconf"
)

const (
	credentialsPath = "etc/cni/net.d/opencontrail.d/credentials.json"
	caPath          = "etc/cni/net.d/opencontrail.d/ca.pem"

	password    = "hunter2"
	credentials = `{"auth-url":"https://192.0.2.10:5000/v3","username":"cni","password":"` + password + `","project":"demo"}`
)

// mountSecret lays files out as a kubelet does, and returns the flags that name them.
func mountSecret(t *testing.T) (*testNode, []string) {
	secret := newNode(t)
	public, private, err := ed25519.GenerateKey(nil)
	secret.must(err)
	certificate, err := x509.CreateCertificate(rand.Reader, new(x509.Certificate), new(x509.Certificate), public, private)
	secret.must(err)
	secret.put("v1/ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})), 0o644)
	secret.put("v1/credentials.json", credentials, 0o644)
	secret.link("..data", "v1")
	secret.link("ca.pem", "..data/ca.pem")
	secret.link("credentials.json", "..data/credentials.json")
	return secret, []string{"--apiserver=192.0.2.10", "--apiserver-tls", "--cni-version=1.0.0", "--log-level=info",
		"--credentials-from=" + secret.path("credentials.json"), "--ca-from=" + secret.path("ca.pem")}
}

func with(args []string, more ...string) []string { return slices.Concat(more, args) }

func omits(t *testing.T, out, unwanted string) {
	t.Helper()
	if strings.Contains(out, unwanted) {
		t.Fatalf("want no %q in:\n%s", unwanted, out)
	}
}

func TestSecretsArePlacedCheckedAndRemoved(t *testing.T) {
	n := newNode(t)
	secret, flags := mountSecret(t)
	out := n.run(with(flags, "install")...)
	inOrder(t, out, credentialsPath, caPath, confPath)
	omits(t, out, "warning")
	omits(t, out+n.read(confPath), password)
	n.holds(caPath, secret.read("ca.pem"))
	says(t, n.files()[caPath], "-rw-------")
	says(t, n.files()[credentialsPath], "-rw-------")

	config, err := netconf.ParseFile([]byte(n.read(confPath)))
	n.must(err)
	same(t, "/"+caPath, config.APIServer.CAFile)
	same(t, "/"+credentialsPath, config.APIServer.CredentialsFile)
	loaded, err := configapi.LoadCredentials(n.path(credentialsPath))
	n.must(err)
	same(t, password, loaded.Password)

	n.run(with(flags, "verify")...)
	n.must(os.Chmod(n.path(credentialsPath), 0o644))
	n.refuses("mode is", with(flags, "verify")...)

	// Pods that are attached still need them for their DEL.
	says(t, n.run("install"), "no config names "+n.path(credentialsPath))
	n.holds(credentialsPath, credentials)

	n.put("etc/cni/net.d/opencontrail.d/.ca.pem.tmp", "half", 0o600)
	inOrder(t, n.run("uninstall"), confPath, credentialsPath)
	n.hasOnly(loopbackPath, portmapPath)
	same(t, false, exists(n.path("etc/cni/net.d/opencontrail.d")))
}

func TestChangingAnotherNetworksSecretEarnsAWarning(t *testing.T) {
	n := newNode(t)
	_, blue := mountSecret(t)
	_, green := mountSecret(t) // with a CA of its own
	n.run(with(blue, "install", "--conf-name=20-blue.conflist")...)
	out := n.run(with(green, "install", "--conf-name=21-green.conflist")...)
	says(t, out, caPath+" changes for another config too")
	omits(t, out, credentialsPath)
}

func TestWatchFollowsARotatedSecret(t *testing.T) {
	n := newNode(t)
	secret, flags := mountSecret(t)
	watcher := n.start(with(flags, "install", "--watch", "--interval=20ms", "--max-failures=9999")...)
	n.awaitOutput(watcher, "watching")

	rotated := strings.Replace(credentials, password, password+"-new", 1)
	secret.put("v2/credentials.json", rotated, 0o644)
	secret.put("v2/ca.pem", secret.read("ca.pem"), 0o644)
	secret.link("..next", "v2")
	secret.must(os.Rename(secret.path("..next"), secret.path("..data")))
	n.await("the new password", func() bool { return n.read(credentialsPath) == rotated })

	secret.put("v2/credentials.json", "password: "+password, 0o644)
	n.awaitOutput(watcher, "is not JSON")
	n.holds(credentialsPath, rotated)
	omits(t, watcher.output(), password)
}

func TestBadSecretsChangeNothing(t *testing.T) {
	n := newNode(t)
	secret, flags := mountSecret(t)
	for flag, why := range map[string]string{
		"--credentials-from=" + secret.path("none"):                                              "no such file",
		"--credentials-from=" + secret.put("empty", "", 0o600):                                   "one JSON object",
		"--credentials-from=" + secret.put("part", `{"password":"`+password+`"}`, 0o600):         `"auth-url" is missing`,
		"--credentials-from=" + secret.put("big", credentials+strings.Repeat(" ", 1<<16), 0o600): "larger than",
		"--credentials-from=" + credentials:                                                      "takes a file's name",
		"--ca-from=" + secret.path("credentials.json"):                                           "no PEM certificate",
		"--apiserver-credentials-file=/etc/other.json":                                           "together",
		"--apiserver-ca-file=/etc/other.pem":                                                     "together",
	} {
		omits(t, n.refuses(why, append(with(flags, "install"), flag)...), password)
		n.isUntouched()
	}
}

func TestCredentialsWithoutTLSEarnAWarning(t *testing.T) {
	n := newNode(t)
	plain := n.put("etc/keystone.json", strings.Replace(credentials, "https", "HTTP", 1), 0o600)
	for _, flag := range []string{"--credentials-from=" + plain, "--apiserver-credentials-file=/etc/keystone.json"} {
		for _, command := range []string{"install", "verify"} {
			out := n.run(command, "--apiserver=192.0.2.10", "--apiserver-tls=false", flag)
			says(t, out, "password will travel without TLS", "token will travel without TLS")
			omits(t, out, password)
		}
		omits(t, n.run("install", "--apiserver=192.0.2.10", flag), "token will travel")
	}
}

func TestUninstallRemovesCachedTokensFromEveryStateFolder(t *testing.T) {
	for role, flags := range map[string][]string{"node": {"--state-dir=/srv/records"}, "podman": nil} {
		t.Run(role, func(t *testing.T) {
			n := newNode(t)
			n.run(with(flags, "install", "--role="+role)...)
			tokens := []string{"var/lib/contrail/cni/token-0123456789abcdef", "var/lib/contrail/cni/.token-0123456789abcdef.tmp"}
			if role == "node" {
				tokens = append(tokens, "srv/records/token-fedcba9876543210")
			}
			for _, path := range tokens {
				n.put(path, "secret", 0o600)
			}
			n.put("var/lib/contrail/cni/token-notes", "the site's", 0o600)

			n.run("uninstall", "--role="+role)
			for _, path := range tokens {
				n.holds(path, "")
			}
			n.holds("var/lib/contrail/cni/token-notes", "the site's")
		})
	}
}

func TestSitesSecretsAreNotOurs(t *testing.T) {
	n := newNode(t)
	secret, flags := mountSecret(t)
	n.putSharedPlugins()
	n.put(caPath, "the site's", 0o644)
	n.put(credentialsPath, credentials, 0o600)
	before := n.files()
	n.run("install", "--apiserver=192.0.2.10", "--apiserver-tls", "--apiserver-ca-file=/"+caPath)
	n.run("uninstall")
	same(t, before, n.files())

	says(t, n.run(with(flags, "install")...), caPath+".displaced")
	secret.put("v1/ca.pem", secret.read("ca.pem")+"\n", 0o644)
	omits(t, n.run(with(flags, "install")...), "keeps")
	n.run("uninstall")
	same(t, before, n.files())
}
