package configapi

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
)

// The kinds of failure. Test for them with errors.Is.
var (
	// ErrUnreachable means that no address gave an answer, or that each said
	// it cannot serve now. A write may still have taken effect.
	ErrUnreachable = errors.New("unreachable")
	// ErrTLS means that the server's certificate is not trusted, or that it
	// does not speak TLS.
	ErrTLS = errors.New("TLS failed")
	// ErrDenied means that the credentials are missing, wrong or too weak.
	ErrDenied = errors.New("access denied")
	// ErrNotFound means that the object does not exist, or not yet.
	ErrNotFound = errors.New("not found")
	// ErrConflict means that a name or uuid is taken, or that an object to
	// delete is still referred to.
	ErrConflict = errors.New("conflict")
	// ErrAddressTaken means that a requested address is in use.
	ErrAddressTaken = errors.New("address taken")
	// ErrPoolExhausted means that a network has no free address.
	ErrPoolExhausted = errors.New("address pool exhausted")
	// ErrQuota means that a project's quota is used up.
	ErrQuota = errors.New("quota reached")
	// ErrRefused means that the server answered with any other error.
	ErrRefused = errors.New("refused")
	// ErrBadReply means that the reply is not one that the server would send, as
	// when a proxy answers in its place. A write may still have taken effect.
	ErrBadReply = errors.New("bad reply")
)

// ErrPlainServer comes beside ErrTLS when the config API has answered without TLS.
var ErrPlainServer = errors.New("the server answers in plain HTTP")

// ErrMissingReference means that a new object's parent, or an object that it
// refers to, does not exist. It comes beside ErrNotFound or ErrRefused, since
// the server says this with a 404, a 400 or a 500.
var ErrMissingReference = errors.New("it refers to an object that does not exist")

// requestError is a failed request. It never holds a password or a token.
type requestError struct {
	Server  string // such as "config API at 192.0.2.10:8082"
	Request string // method and path
	Kind    error  // one of the Err variables
	Cause   error
}

func (e *requestError) Error() string {
	return fmt.Sprintf("%s: %s: %v: %v", e.Server, e.Request, e.Kind, e.Cause)
}

// Is reports whether target is the error's kind.
func (e *requestError) Is(target error) bool { return target == e.Kind }

func (e *requestError) Unwrap() error { return e.Cause }

// addressErrors holds the failure of each address that was tried. Unlike the
// result of errors.Join, it prints on one line.
type addressErrors []error

func (e addressErrors) Error() string {
	texts := make([]string, len(e))
	for i, err := range e {
		texts[i] = err.Error()
	}
	return strings.Join(texts, "; ")
}

func (e addressErrors) Unwrap() []error { return e }

// badReply is the error for a reply that arrived whole, but is not Contrail's own.
func (c *Client) badReply(method, path string, cause error) error {
	return &requestError{c.String(), method + " " + path, ErrBadReply, cause}
}

// refusal is an error reply, whose body is plain text or HTML.
type refusal struct {
	status int
	body   string
	hide   bool // keep the body out of messages
	cutOff bool // the body did not arrive whole
}

func (r *refusal) Error() string {
	switch {
	case r.hide:
		return fmt.Sprintf("status %d", r.status)
	case r.cutOff && r.status == http.StatusForbidden:
		return "status 403 with its body cut off, which is how aaa_mode cloud-admin refuses a user who is not an admin"
	}
	return fmt.Sprintf("status %d with %.300q", r.status, r.body)
}

// badRequest matches the exceptions that a POST's own content raises, as a 500
// names them. Any other 500, such as a message-queue backlog, may pass.
var badRequest = pattern(`(?m)^[\w.]*(NoIdError|KeyError): `)

// kind classifies the reply to a request with the given method.
func (r *refusal) kind(method string) error {
	switch {
	case strings.Contains(r.body, "address already in use"): // 409, but 403 on 3.0
		return ErrAddressTaken
	case strings.Contains(r.body, "has exhausted subnet"):
		return ErrPoolExhausted
	case r.status == http.StatusUnauthorized, r.status == http.StatusForbidden:
		return ErrDenied
	case r.cutOff: // what the other statuses mean depends on the body
		return ErrUnreachable
	case method == http.MethodPost && badRequest().MatchString(r.body):
		return ErrRefused
	}
	switch r.status {
	case http.StatusNotFound:
		return ErrNotFound
	case http.StatusConflict:
		return ErrConflict
	case http.StatusPreconditionFailed:
		return ErrQuota
	case http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return ErrUnreachable
	}
	return ErrRefused
}

var missingReference = pattern(`Unknown id|Unknown reference|^Name ?\[|^Parent `)

// markMissingReference adds ErrMissingReference to a create's error, if it applies.
func markMissingReference(err error) error {
	failed, ok := errors.AsType[*requestError](err)
	reply, answered := errors.AsType[*refusal](err)
	if ok && answered && !errors.Is(err, ErrUnreachable) && missingReference().MatchString(reply.body) {
		failed.Cause = fmt.Errorf("%w: %w", ErrMissingReference, failed.Cause)
	}
	return err
}

// pattern compiles on first use, since every call of the plugin would pay for it otherwise.
func pattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}
