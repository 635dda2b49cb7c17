package configapi

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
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
	// ErrBadReply means that the reply is not one that the server would send.
	ErrBadReply = errors.New("bad reply")
)

// Error is a failed request. It never holds a password or a token.
type Error struct {
	Server  string // such as "config API at 192.0.2.10:8082"
	Request string // method and path
	Kind    error  // one of the Err variables
	Cause   error
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s: %s: %v: %v", e.Server, e.Request, e.Kind, e.Cause)
}

// Is reports whether target is the error's kind.
func (e *Error) Is(target error) bool { return target == e.Kind }

func (e *Error) Unwrap() error { return e.Cause }

// classify reads an error reply, whose body is plain text or HTML.
func classify(status int, body string) error {
	switch {
	case strings.Contains(body, "address already in use"): // 409, but 403 on 3.0
		return ErrAddressTaken
	case strings.Contains(body, "has exhausted subnet"):
		return ErrPoolExhausted
	}
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return ErrDenied
	case http.StatusNotFound:
		return ErrNotFound
	case http.StatusConflict:
		return ErrConflict
	case http.StatusPreconditionFailed:
		return ErrQuota
	case http.StatusInternalServerError, // also how a message-queue backlog shows
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return ErrUnreachable
	}
	return ErrRefused
}
