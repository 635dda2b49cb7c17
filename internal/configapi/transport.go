package configapi

import (
	"bytes"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"sync"
	"time"
)

const maxCAFile = 4 << 20

// maxTransports is more sets of CAs than a node has in use at once.
const maxTransports = 8

// caDigest identifies the content of a CA file. Its zero value stands for the system's CAs.
type caDigest [sha256.Size]byte

// transports hold the process's connections. Clients that trust the same CAs share
// one, so a caller may make a Client for each task and never has to close it.
var transports = struct {
	sync.Mutex
	byCAs map[caDigest]*http.Transport
}{byCAs: map[caDigest]*http.Transport{}}

// transportFor returns the transport that trusts the CAs which are in a file now or,
// for "", those of the system.
func transportFor(caFile string) (*http.Transport, error) {
	var pem []byte
	var key caDigest
	if caFile != "" {
		var err error
		if pem, _, err = readFile(caFile, 0, maxCAFile); err != nil {
			return nil, err
		}
		key = sha256.Sum256(pem)
	}
	transports.Lock()
	defer transports.Unlock()
	if transport, ok := transports.byCAs[key]; ok {
		return transport, nil
	}

	secure := &tls.Config{MinVersion: tls.VersionTLS12}
	if caFile != "" {
		secure.RootCAs = x509.NewCertPool()
		if !secure.RootCAs.AppendCertsFromPEM(bytes.TrimPrefix(pem, byteOrderMark)) {
			return nil, fmt.Errorf("%s holds no PEM certificate", caFile)
		}
	}
	if len(transports.byCAs) >= maxTransports {
		// A Client that still has one of these goes on working.
		for _, transport := range transports.byCAs {
			transport.CloseIdleConnections()
		}
		clear(transports.byCAs)
	}
	// It has no Proxy, so that no proxy named in the environment gets to see a token.
	transport := &http.Transport{TLSClientConfig: secure, IdleConnTimeout: time.Minute, MaxResponseHeaderBytes: 1 << 20}
	transports.byCAs[key] = transport
	return transport, nil
}
