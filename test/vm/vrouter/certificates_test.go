//go:build vrouter

package vrouter

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"testing"
	"time"

	"github.com/opencontrail/cni/test/testbed"
)

// credential is a certificate with its key, which is RSA as Contrail's deployers make it.
type credential struct {
	certificate *x509.Certificate
	key         *rsa.PrivateKey
}

func newAuthority(t *testing.T) credential {
	t.Helper()
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "the cluster's CA"},
		IsCA:    true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	key := newKey(t)
	return credential{template, key}.sign(t, template, key)
}

// issue has an authority make a node's certificate. It has the node's name, and no address.
func (c credential) issue(t *testing.T, name string) credential {
	t.Helper()
	return c.sign(t, &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: []string{name},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}, newKey(t))
}

func newKey(t *testing.T) *rsa.PrivateKey {
	t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	testbed.Must(t, err)
	return key
}

func (c credential) sign(t *testing.T, template *x509.Certificate, key *rsa.PrivateKey) credential {
	t.Helper()
	template.NotBefore = time.Now().Add(-time.Hour)
	template.NotAfter = time.Now().Add(24 * time.Hour)
	der, err := x509.CreateCertificate(rand.Reader, template, c.certificate, key.Public(), c.key)
	testbed.Must(t, err)
	certificate, err := x509.ParseCertificate(der)
	testbed.Must(t, err)
	return credential{certificate, key}
}

func (c credential) certificatePEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.certificate.Raw})
}

func (c credential) keyPEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(c.key)})
}
