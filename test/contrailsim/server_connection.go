package contrailsim

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"
)

func (s *Server) accept(ctx context.Context, listener net.Listener, config *tls.Config) {
	for ctx.Err() == nil {
		conn, err := listener.Accept()
		if err != nil {
			continue
		}
		if config != nil {
			conn = tls.Server(conn, config)
		}
		go func() {
			defer conn.Close()
			defer context.AfterFunc(ctx, func() { conn.Close() })()
			if !s.shakeHands(conn) {
				return
			}
			reader := bufio.NewReader(conn)
			for {
				if s.serve(ctx, conn, reader) != nil {
					return
				}
			}
		}()
	}
}

func (s *Server) shakeHands(conn net.Conn) bool {
	secured, hasTLS := conn.(*tls.Conn)
	if !hasTLS || secured.Handshake() == nil {
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failedHandshakes++
	return false
}

var errHangUp = errors.New("the server ends the connection")

// serve handles one request. An error ends the connection.
func (s *Server) serve(ctx context.Context, conn net.Conn, reader *bufio.Reader) error {
	raw, err := http.ReadRequest(reader)
	if err != nil {
		if s.agentLike {
			_, _ = io.Copy(io.Discard, reader) // until the client leaves
		} else if !errors.Is(err, io.EOF) {
			// That is how gevent, the config API's server, answers. It does so also to the start of a TLS handshake.
			_ = s.write(conn, reply{status: http.StatusBadRequest})
		}
		return err
	}
	req := Request{Time: time.Now(), Local: conn.LocalAddr().String(), Method: raw.Method, Header: raw.Header}
	req.Path, req.Query, _ = strings.Cut(raw.RequestURI, "?")
	if req.Body, err = io.ReadAll(raw.Body); err != nil {
		return err
	}
	if s.agentLike {
		_, _ = reader.Discard(reader.Buffered())
	}
	var fault Fault
	if hook := s.record(req); hook != nil {
		fault = hook(req)
	}
	if err := fault.hold(ctx); err != nil {
		return err
	}

	var answer reply
	if replaced := fault.Hang || fault.Drop || fault.Raw != "" || fault.Status != 0; !replaced || fault.Apply {
		answer = s.handle(req)
	}
	switch {
	case fault.Hang:
		_, err := io.Copy(io.Discard, reader)
		return cmp.Or(err, errHangUp)
	case fault.Drop, fault.Raw != "":
		_, err := io.WriteString(conn, fault.Raw)
		return cmp.Or(err, errHangUp)
	case fault.Status != 0:
		answer = reply{status: fault.Status, body: fault.Body}
	}
	err = s.write(conn, answer)
	if raw.Close && !s.agentLike {
		return cmp.Or(err, errHangUp)
	}
	return err
}

func (s *Server) record(req Request) Hook {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.log) == logLimit {
		s.log = s.log[1:]
	}
	s.log = append(s.log, req)
	return s.hook
}

func (s *Server) write(conn net.Conn, r reply) error {
	reason := http.StatusText(r.status)
	if s.agentLike {
		reason = "OK"
	}
	w := bufio.NewWriter(conn)
	if length := r.header.Get("Content-Length"); length != "" { // promises a body, and never sends it
		_, err := fmt.Fprintf(conn, "HTTP/1.1 %d %s\r\nContent-Type: text/plain\r\nContent-Length: %s\r\n\r\n", r.status, reason, length)
		return cmp.Or(err, errHangUp)
	}
	fmt.Fprintf(w, "HTTP/1.1 %d %s\r\nContent-Length: %d\r\n", r.status, reason, len(r.body))
	if err := r.header.Write(w); err != nil {
		return err
	}
	fmt.Fprint(w, "\r\n", r.body)
	return w.Flush()
}
