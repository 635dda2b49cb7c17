package contrail

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"syscall"

	"github.com/opencontrail/cni/internal/store"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// An agent serves its introspect pages either in plain HTTP or behind TLS. One that expects TLS
// logs an error for each plain request, so the node remembers which scheme worked.

var errWantsCertificate = errors.New("asks for a client certificate")

const plainScheme, tlsScheme = "http", "https"

// request is one question to the pages.
type request func(*vrouter.Introspect) error

// inEitherScheme tries the scheme that worked last, and then the other one.
func (c *Contrail) inEitherScheme(ask request) error {
	topic := "introspect-" + c.Config.Introspect
	if store.Learned(topic) == tlsScheme {
		hasTLS, tlsErr := c.overTLS(ask)
		if hasTLS || errors.Is(tlsErr, syscall.ECONNREFUSED) {
			return tlsErr
		}
		plainErr := ask(vrouter.NewIntrospect(c.Config.Introspect))
		if !isAnswer(plainErr) {
			return tlsErr
		}
		store.Learn(topic, plainScheme)
		return plainErr
	}
	plainErr := ask(vrouter.NewIntrospect(c.Config.Introspect))
	if isAnswer(plainErr) || errors.Is(plainErr, syscall.ECONNREFUSED) || errors.Is(plainErr, context.DeadlineExceeded) {
		return plainErr
	}
	hasTLS, tlsErr := c.overTLS(ask)
	if !hasTLS {
		return plainErr
	}
	store.Learn(topic, tlsScheme)
	return tlsErr
}

// overTLS also reports whether the server has answered the handshake, even if only to refuse us.
func (c *Contrail) overTLS(ask request) (hasTLS bool, err error) {
	var asked bool
	var unloaded error
	err = ask(vrouter.NewIntrospectTLS(c.Config.Introspect, &tls.Config{
		// The certificate names the node, and never 127.0.0.1. Nor would checking it gain anything:
		// no secret is sent, and the same agent's port API has no TLS at all.
		InsecureSkipVerify: true,
		CipherSuites:       cipherSuites(),
		VerifyConnection: func(tls.ConnectionState) error {
			hasTLS = true
			return nil
		},
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			asked = true
			var certificate tls.Certificate
			certificate, unloaded = tls.LoadX509KeyPair(c.Config.CertFile, c.Config.KeyFile)
			return &certificate, nil // the server may go on without a certificate
		},
	}))
	switch {
	case isAnswer(err) || !asked:
		return hasTLS || isAlert(err), err
	case unloaded != nil:
		return true, fmt.Errorf("%s %w, and there is none: %w", c.Config.Introspect, errWantsCertificate, unloaded)
	}
	return true, fmt.Errorf("%s %w, and fails with %s: %w", c.Config.Introspect, errWantsCertificate, c.Config.CertFile, err)
}

// cipherSuites adds RSA key exchange. The agent sets no curve, so with an OpenSSL before 1.1 it may offer nothing else.
func cipherSuites() []uint16 {
	suites := []uint16{tls.TLS_RSA_WITH_AES_128_GCM_SHA256, tls.TLS_RSA_WITH_AES_256_GCM_SHA384}
	for _, suite := range tls.CipherSuites() {
		suites = append(suites, suite.ID)
	}
	return suites
}

// isAlert reports whether the server has ended a handshake with a TLS alert, which shows that it speaks TLS.
func isAlert(err error) bool {
	for failed, ok := errors.AsType[*net.OpError](err); ok; failed, ok = errors.AsType[*net.OpError](failed.Err) {
		if failed.Op == "remote error" {
			return true
		}
	}
	return false
}
