// Package fault gives each failure its CNI error code, and advice on where to look.
package fault

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/containernetworking/cni/pkg/types"

	"github.com/opencontrail/cni/internal/configapi"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// Code is a CNI error code.
type Code uint

// The spec's codes, and from 100 our own.
const (
	BadVersion       = Code(types.ErrIncompatibleCNIVersion)
	UnknownContainer = Code(types.ErrUnknownContainer)
	BadEnvironment   = Code(types.ErrInvalidEnvironmentVariables)
	IO               = Code(types.ErrIOFailure)
	Undecodable      = Code(types.ErrDecodingFailure)
	BadConfig        = Code(types.ErrInvalidNetworkConfig)
	TryLater         = Code(types.ErrTryAgainLater)
	Internal         = Code(types.ErrInternal)

	CannotAdd   Code = 50
	PodsAtRisk  Code = 51
	Drifted     Code = 100 // CHECK found a difference
	Superseded  Code = 101 // a later sandbox of the pod has the port
	Unsatisfied Code = 102 // Contrail cannot give what was asked for
)

// Codes lists every code, and 0 for success.
var Codes = []Code{
	0, BadVersion, UnknownContainer, BadEnvironment, IO, Undecodable, BadConfig, TryLater,
	CannotAdd, PodsAtRisk, Drifted, Superseded, Unsatisfied, Internal,
}

type coded struct {
	error
	code   Code
	advice string
}

func (c *coded) Unwrap() error { return c.error }

// New is fmt.Errorf with a code.
func New(code Code, format string, args ...any) error {
	return &coded{error: fmt.Errorf(format, args...), code: code}
}

// Advise adds what to do about err.
func Advise(err error, format string, args ...any) error {
	return &coded{err, CodeOf(err), fmt.Sprintf(format, args...)}
}

// usual has the code and the advice for each of the clients' errors. They apply unless a caller has set others.
var usual = []coded{
	{vrouter.ErrUnreachable, TryLater, `check that the vRouter agent runs, and listens on "vrouter.ip" and "vrouter.port"`},
	{vrouter.ErrBadReply, TryLater, `check that "vrouter.ip" and "vrouter.port" lead to a vRouter agent, and read its log`},
	{vrouter.ErrRefused, TryLater, "read the vRouter agent's log"},
	{vrouter.ErrNotFound, TryLater, "check that the vRouter agent is connected to a control node"},
	{vrouter.ErrNoRoute, BadConfig, `check that "vrouter.ip" and "vrouter.port" lead to a vRouter agent`},
	{configapi.ErrUnreachable, TryLater, `check that this server runs, and that "apiserver.address" and "apiserver.tls" fit it`},
	{configapi.ErrBadReply, TryLater, `check that "apiserver.address" leads to Contrail's config API`},
	{configapi.ErrMissingReference, Unsatisfied, `check that "network", "project" and "security-groups" still exist in Contrail`},
	{configapi.ErrNotFound, TryLater, "check that the object exists in Contrail"},
	{configapi.ErrPlainServer, BadConfig, `turn TLS on in that server, or set "apiserver.tls" to false, which sends the token in the clear`},
	{configapi.ErrTLS, BadConfig, `check "apiserver.tls" and "apiserver.ca-file"`},
	{configapi.ErrDenied, BadConfig, `check "apiserver.credentials-file", and that user's role and RBAC rules in the project`},
	{configapi.ErrAddressTaken, Unsatisfied, "ask for another address, or free this one"},
	{configapi.ErrPoolExhausted, Unsatisfied, "free some addresses, or add a subnet to the network"},
	{configapi.ErrQuota, Unsatisfied, "raise the project's quota, or remove ports from it"},
	{configapi.ErrConflict, Unsatisfied, "look the object up in Contrail"},
	{configapi.ErrRefused, Unsatisfied, "read the config API's log"},
	{context.DeadlineExceeded, TryLater, ""},
	{fs.ErrPermission, IO, "the plugin has to run as root"},
}

// CodeOf returns the outermost code that err was given, or else the usual one for its cause.
func CodeOf(err error) Code {
	if c, ok := errors.AsType[*coded](err); ok {
		return c.code
	}
	if key, ok := errors.AsType[*netconf.KeyError](err); ok {
		if key.Key == "cniVersion" {
			return BadVersion
		}
		return BadConfig
	}
	for _, u := range usual {
		if errors.Is(err, u.error) {
			return u.code
		}
	}
	_, isPathError := errors.AsType[*fs.PathError](err)
	_, isLinkError := errors.AsType[*os.LinkError](err)
	if isPathError || isLinkError {
		return IO
	}
	return Internal
}

// AdviceOf says what to do about err, or returns "".
func AdviceOf(err error) string {
	for c, ok := errors.AsType[*coded](err); ok; c, ok = errors.AsType[*coded](c.error) {
		if c.advice != "" {
			return c.advice
		}
	}
	for _, u := range usual {
		if errors.Is(err, u.error) {
			return u.advice
		}
	}
	return ""
}

// Message is err followed by its advice.
func Message(err error) string {
	if advice := AdviceOf(err); advice != "" {
		return err.Error() + "; " + advice
	}
	return err.Error()
}
