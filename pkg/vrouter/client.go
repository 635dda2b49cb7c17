// Package vrouter is a client for the port API of Contrail's vRouter agent,
// and for the port files that the agent replays when it restarts. It serves
// every release from 3.0 on, and knows nothing of CNI or netlink.
//
// No method waits or retries: each makes one attempt, bounded by its context.
package vrouter

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"
)

// MaxReply is the most that a Client reads of one reply, headers included.
const MaxReply = 1 << 20

// ReadTimeout is the longest that a GET waits, since the agent can lose a
// request. A write waits for as long as its context lasts, because one that is
// abandoned may still take effect, after a later one.
const ReadTimeout = 5 * time.Second

// The kinds of failure. Test for them with errors.Is.
var (
	// ErrUnreachable means that no reply came: the agent is down, or silent.
	// The request may still have been delivered.
	ErrUnreachable = errors.New("unreachable")
	// ErrNotFound means that the agent does not know the object, or not yet.
	ErrNotFound = errors.New("not known yet")
	// ErrNoRoute means that this release has no such request. Do not poll:
	// the agent leaks memory on each one.
	ErrNoRoute = errors.New("no such route")
	// ErrRefused means that the agent answered with any other error.
	ErrRefused = errors.New("refused")
	// ErrBadReply means that the reply is not one that an agent would send.
	ErrBadReply = errors.New("bad reply")
)

// Error is a failed request.
type Error struct {
	Address string
	Request string // usually the method and path
	Kind    error  // one of the Err variables
	Cause   error  // may be nil
}

func (e *Error) Error() string {
	request := e.Request
	if strings.HasSuffix(request, noSuchID) { // which would look like a damaged uuid
		request = "probe"
	}
	text := fmt.Sprintf("agent at %s: %s: %v", e.Address, request, e.Kind)
	if e.Cause != nil {
		text += ": " + e.Cause.Error()
	}
	return text
}

// Is reports whether target is the error's kind.
func (e *Error) Is(target error) bool { return target == e.Kind }

func (e *Error) Unwrap() error { return e.Cause }

// Client talks to one agent. It is safe for concurrent use.
type Client struct {
	address string
	tls     *tls.Config // only introspect has TLS
}

// NewClient returns a client for the agent at host:port.
func NewClient(address string) *Client { return &Client{address: address} }

// Address is the agent's host:port.
func (c *Client) Address() string { return c.address }

// do makes one request, and hands the body of a 200 to decode, if there is one.
func (c *Client) do(ctx context.Context, method, path string, body []byte, decode func([]byte) error) error {
	fail := func(kind, cause error) error { return &Error{c.address, method + " " + path, kind, cause} }
	status, reply, err := c.send(ctx, method, path, body)
	var failure struct{ Error string }
	switch {
	case err != nil:
		return err
	case status == http.StatusOK && decode == nil:
		return nil
	case status == http.StatusOK:
		if err := decode(reply); errors.Is(err, ErrNotFound) {
			return fail(ErrNotFound, nil)
		} else if err != nil {
			return fail(ErrBadReply, err)
		}
		return nil
	case json.Unmarshal(reply, &failure) != nil || failure.Error == "":
		return fail(ErrBadReply, fmt.Errorf("status %d with %.80q", status, reply))
	case status != http.StatusNotFound:
		return fail(ErrRefused, fmt.Errorf("status %d with %.200q", status, failure.Error))
	case failure.Error == "Unknown Request":
		return fail(ErrNoRoute, nil)
	case failure.Error != "{ Not Found }": // some other server's
		return fail(ErrBadReply, fmt.Errorf("status %d with %.80q", status, reply))
	default:
		return fail(ErrNotFound, nil)
	}
}

// send makes one request, and returns whatever HTTP reply it gets.
func (c *Client) send(ctx context.Context, method, path string, body []byte) (int, []byte, error) {
	fail := func(kind, cause error) (int, []byte, error) {
		return 0, nil, &Error{c.address, method + " " + path, kind, cause}
	}
	request, err := http.NewRequest(method, "http://"+c.address+path, bytes.NewReader(body))
	if err != nil {
		return fail(ErrUnreachable, err)
	}
	if method == http.MethodGet {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, ReadTimeout)
		defer cancel()
	}
	status, reply, err := c.exchange(ctx, request)
	switch {
	case err != nil && ctx.Err() != nil:
		return fail(ErrUnreachable, fmt.Errorf("no answer in time: %w", ctx.Err()))
	case isCutOff(err):
		return fail(ErrUnreachable, err)
	case err != nil:
		return fail(ErrBadReply, fmt.Errorf("%.200s", err.Error()))
	}
	return status, reply, nil
}

// exchange uses a connection of its own, because the agent can lose a second
// request on one. That also keeps proxies and redirects out of the way.
func (c *Client) exchange(ctx context.Context, request *http.Request) (status int, body []byte, err error) {
	dialer := net.Dialer{KeepAlive: -1}
	conn, err := dialer.DialContext(ctx, "tcp", c.address)
	if err != nil {
		return 0, nil, err
	}
	if c.tls != nil {
		conn = tls.Client(conn, c.tls) // the first write shakes hands
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()

	request.Header.Set("Content-Type", "application/json")
	if err := request.Write(conn); err != nil {
		return 0, nil, &net.OpError{Op: "write", Net: "tcp", Err: err}
	}
	limited := &io.LimitedReader{R: conn, N: MaxReply + 1}
	response, err := http.ReadResponse(bufio.NewReader(limited), request)
	if err == nil {
		defer response.Body.Close()
		status = response.StatusCode
		body, err = io.ReadAll(response.Body)
	}
	if limited.N == 0 {
		return 0, nil, fmt.Errorf("larger than the limit of %d bytes", MaxReply)
	}
	return status, body, err
}

func isCutOff(err error) bool {
	_, network := errors.AsType[*net.OpError](err)
	return network || errors.Is(err, io.ErrUnexpectedEOF)
}
