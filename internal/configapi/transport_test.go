package configapi

import (
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"
)

// countingServer speaks TLS, and counts its connections.
type countingServer struct {
	address, caFile string
	ca              []byte
	opened, closed  atomic.Int32
}

func newCountingServer(t *testing.T) *countingServer {
	s := &countingServer{caFile: filepath.Join(t.TempDir(), "ca.pem")}
	server := httptest.NewUnstartedServer(answer(200, "{}"))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			s.opened.Add(1)
		case http.StateClosed:
			s.closed.Add(1)
		}
	}
	server.StartTLS()
	t.Cleanup(server.Close)
	s.address = server.Listener.Addr().String()
	s.ca = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return s
}

// newClient writes the CA file, and returns a client that has read it.
func (s *countingServer) newClient(t *testing.T, ca []byte) *Client {
	if err := os.WriteFile(s.caFile, ca, 0o600); err != nil {
		t.Fatal(err)
	}
	return connect(t, Options{Addresses: []string{s.address}, TLS: true, CAFile: s.caFile})
}

func TestNewClientsShareAConnection(t *testing.T) {
	server := newCountingServer(t)
	for range 300 {
		if err := get(t, server.newClient(t, server.ca)); err != nil {
			t.Fatal(err)
		}
	}
	if opened := server.opened.Load(); opened > 3 {
		t.Errorf("300 clients opened %d connections", opened)
	}
}

func TestACAFileThatKeepsChangingLeavesFewConnections(t *testing.T) {
	server := newCountingServer(t)
	for i := range 50 {
		if err := get(t, server.newClient(t, fmt.Appendf(nil, "# version %d\n%s", i, server.ca))); err != nil {
			t.Fatal(err)
		}
	}
	open := func() int32 { return server.opened.Load() - server.closed.Load() }
	for deadline := time.Now().Add(5 * time.Second); open() > 8; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d connections are still open", open())
		}
	}
}

func TestAConnectionIsNotSharedWithAClientThatTrustsOtherCAs(t *testing.T) {
	server := newCountingServer(t)
	if err := get(t, server.newClient(t, server.ca)); err != nil {
		t.Fatal(err)
	}
	if err := get(t, connect(t, Options{Addresses: []string{server.address}, TLS: true})); !errors.Is(err, ErrTLS) {
		t.Errorf("with the system's CAs: got %v", err)
	}
	if err := os.WriteFile(server.caFile, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := NewClient(Options{Addresses: []string{server.address}, TLS: true, CAFile: server.caFile}); err == nil {
		t.Error("an empty CA file passed for the system's CAs")
	}
}
