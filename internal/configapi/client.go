// Package configapi is a client for the parts of Contrail's config API that a
// network plugin needs, on every release from 3.0 on. It speaks TLS and
// Keystone v2 and v3, and tries several addresses in turn.
//
// No method waits for an object to appear: that is the caller's choice.
package configapi

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// maxReply is the largest reply body that a Client accepts, in bytes.
const maxReply = 4 << 20

// How long one address may stay silent: while others are untried, and otherwise.
const (
	attemptTimeout     = 5 * time.Second
	lastAttemptTimeout = 15 * time.Second
)

// Options configure a Client.
type Options struct {
	Addresses []string // host:port, tried in turn
	TLS       bool
	CAFile    string // PEM; replaces the system's CAs, for Keystone too

	Credentials *Credentials // nil where the server checks no tokens
	TokenDir    string       // where tokens are cached between processes; optional
}

// Client talks to one Contrail cluster. It is safe for concurrent use.
type Client struct {
	options Options
	http    *http.Client
	current atomic.Int64 // index of the address that answered last

	tokenMutex sync.Mutex
	token      string
}

// NewClient returns a client. It makes no request, and the client needs no closing.
func NewClient(options Options) (*Client, error) {
	if len(options.Addresses) == 0 {
		return nil, errors.New("the config API has no address")
	}
	transport, err := transportFor(options.CAFile)
	if err != nil {
		return nil, err
	}
	return &Client{options: options, http: &http.Client{
		Transport: transport,
		// No redirect gets to see a token.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// String names the server, for messages.
func (c *Client) String() string {
	return "config API at " + strings.Join(c.options.Addresses, ", ")
}

// call makes one request, with a new token if the one at hand has expired.
func (c *Client) call(ctx context.Context, method, path string, body, result any) error {
	for _, address := range c.options.Addresses {
		if who, server := c.options.Credentials, c.urlOf(address); who != nil && !who.allows(server) {
			return &requestError{"config API at " + address, "no request was sent", ErrDenied, fmt.Errorf(`the credentials' "config-api" does not list %s`, server)}
		}
	}
	r := request{method: method, path: path, body: body, result: result}
	var err error
	if r.token, err = c.validToken(ctx, ""); err != nil {
		return err
	}
	answer, err := c.tryAddresses(ctx, r)
	if answer.status != http.StatusUnauthorized || r.token == "" {
		return err
	}
	if r.token, err = c.validToken(ctx, r.token); err != nil {
		return err
	}
	_, err = c.tryAddresses(ctx, r)
	return err
}

func (c *Client) urlOf(address string) string {
	if c.options.TLS {
		return "https://" + address
	}
	return "http://" + address
}

func (c *Client) tryAddresses(ctx context.Context, r request) (reply, error) {
	var failures addressErrors
	first, count := int(c.current.Load()), len(c.options.Addresses)
	for tried := range count {
		i := (first + tried) % count
		r.server, r.base = "config API at "+c.options.Addresses[i], c.urlOf(c.options.Addresses[i])
		attempt, cancel := shareOfTime(ctx, count-tried)
		answer, err := c.send(attempt, r)
		cancel()
		if !errors.Is(err, ErrUnreachable) && !errors.Is(err, ErrTLS) {
			c.current.Store(int64(i))
			return answer, err
		}
		failures = append(failures, err)
	}
	return reply{}, failures
}

// shareOfTime keeps a silent address from using up the time of those after it.
func shareOfTime(ctx context.Context, addressesLeft int) (context.Context, context.CancelFunc) {
	if addressesLeft == 1 {
		return context.WithTimeout(ctx, lastAttemptTimeout)
	}
	share := attemptTimeout
	if deadline, ok := ctx.Deadline(); ok {
		share = min(share, time.Until(deadline)/time.Duration(addressesLeft))
	}
	return context.WithTimeout(ctx, share)
}

type request struct {
	server, method, base, path string
	token                      string
	body, result               any  // JSON to send and to decode; either may be nil
	secret                     bool // the body holds a password, which an error reply might echo
}

// emptyBody is the result of a request that Contrail answers with no body.
type emptyBody struct{}

type reply struct {
	status int
	header http.Header
}

func (c *Client) send(ctx context.Context, r request) (reply, error) {
	fail := func(kind, cause error) error {
		path, _, _ := strings.Cut(r.path, "?")
		return &requestError{r.server, r.method + " " + path, kind, cause}
	}
	outgoing, err := r.build(ctx)
	if err != nil {
		return reply{}, fail(ErrRefused, err)
	}
	response, err := c.http.Do(outgoing)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch plain := errors.Is(err, http.ErrSchemeMismatch); {
	case plain && !r.secret: // a login goes to Keystone, whose URL says whether it has TLS
		return reply{}, fail(ErrTLS, ErrPlainServer)
	case plain, untrusted:
		return reply{}, fail(ErrTLS, errors.Unwrap(err))
	case err != nil:
		return reply{}, fail(ErrUnreachable, errors.Unwrap(err)) // without the URL, which repeats the request
	}
	defer response.Body.Close()

	answer := reply{response.StatusCode, response.Header}
	data, err := io.ReadAll(io.LimitReader(response.Body, maxReply+1))
	switch {
	case len(data) > maxReply:
		return answer, fail(ErrBadReply, fmt.Errorf("larger than the limit of %d bytes", maxReply))
	case answer.status/100 != 2:
		if r.token != "" {
			data = bytes.ReplaceAll(data, []byte(r.token), []byte("(token)"))
		}
		refused := &refusal{status: answer.status, cutOff: err != nil}
		if !refused.cutOff { // half a body might end in half a token
			refused.body = string(data)
		}
		// A 412 is a whole HTML page, and a 401 says no more than its status.
		refused.hide = r.secret || answer.status == http.StatusPreconditionFailed || answer.status == http.StatusUnauthorized
		kind := refused.kind(r.method)
		if r.secret {
			refused.body = ""
		}
		return answer, fail(kind, refused)
	case err != nil:
		return answer, fail(ErrUnreachable, err)
	case r.result == emptyBody{}:
		if len(data) > 0 {
			return answer, fail(ErrBadReply, fmt.Errorf("status %d with a body, where Contrail sends none", answer.status))
		}
	case r.result != nil:
		if err := json.Unmarshal(data, r.result); err != nil {
			return answer, fail(ErrBadReply, err)
		}
	}
	return answer, nil
}

func (r request) build(ctx context.Context) (*http.Request, error) {
	var body []byte
	if r.body != nil {
		var err error
		if body, err = json.Marshal(r.body); err != nil {
			return nil, err
		}
	}
	outgoing, err := http.NewRequestWithContext(ctx, r.method, r.base+r.path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	outgoing.Header.Set("Content-Type", "application/json")
	if r.token != "" {
		outgoing.Header.Set("X-Auth-Token", r.token)
	}
	return outgoing, nil
}
