package contrailsim

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"
)

// newTLS makes a CA, and a server certificate from it for the given addresses.
func newTLS(addrs []string) (config *tls.Config, caPEM []byte, err error) {
	signer, err := newCA()
	if err != nil {
		return nil, nil, err
	}
	leaf := &x509.Certificate{Subject: pkix.Name{CommonName: "contrailsim"}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}}
	for _, addr := range addrs {
		host, _, err := net.SplitHostPort(addr)
		if err != nil {
			return nil, nil, err
		}
		if ip := net.ParseIP(host); ip != nil {
			leaf.IPAddresses = append(leaf.IPAddresses, ip)
		} else if host != "" {
			leaf.DNSNames = append(leaf.DNSNames, host)
		}
	}
	server, err := sign(leaf, signer)
	if err != nil {
		return nil, nil, err
	}
	return serving(server), pemOf(signer), nil
}

// sign gives the template a new key. With no signer, it signs itself.
func sign(template *x509.Certificate, signer *tls.Certificate) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	if signer == nil {
		signer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	if err != nil {
		return nil, err
	}
	leaf, err := x509.ParseCertificate(der)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}

// NodeCertificate is a node's own certificate and its key, in PEM.
type NodeCertificate struct{ Cert, Key []byte }

// SecureIntrospect restarts introspect behind TLS, with a new certificate that names the node and none of its
// addresses. With clientCert, a client has to show a certificate from the same CA. The one that is returned
// will do.
func (a *Agent) SecureIntrospect(clientCert bool) (NodeCertificate, error) {
	ca, err := newCA()
	if err != nil {
		return NodeCertificate{}, err
	}
	node, err := sign(&x509.Certificate{Subject: pkix.Name{CommonName: "node1"}, DNSNames: []string{"node1"}}, ca)
	if err != nil {
		return NodeCertificate{}, err
	}
	key, err := x509.MarshalPKCS8PrivateKey(node.PrivateKey)
	if err != nil {
		return NodeCertificate{}, err
	}
	config := serving(node)
	if clientCert {
		config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
		config.ClientCAs.AddCert(ca.Leaf)
	}
	certificate := NodeCertificate{Cert: pemOf(node), Key: pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})}
	return certificate, a.Introspect.restartWith(config)
}

// OpenIntrospect restarts introspect in plain HTTP.
func (a *Agent) OpenIntrospect() error { return a.Introspect.restartWith(nil) }

func (s *Server) restartWith(config *tls.Config) error {
	s.Stop()
	s.mu.Lock()
	s.tls = config
	s.mu.Unlock()
	return s.Start()
}

func newCA() (*tls.Certificate, error) {
	return sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: "contrailsim CA"},
		IsCA:    true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
}

// serving pins TLS 1.2, as Contrail does.
func serving(certificate *tls.Certificate) *tls.Config {
	return &tls.Config{Certificates: []tls.Certificate{*certificate}, MinVersion: tls.VersionTLS12, MaxVersion: tls.VersionTLS12}
}

func pemOf(certificate *tls.Certificate) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Leaf.Raw})
}
