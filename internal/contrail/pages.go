package contrail

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// usualIntrospectTimeout is short, because most callers can go on without an answer.
const usualIntrospectTimeout = time.Second

// ErrNoIntrospect means that the agent's introspect pages cannot be read.
var ErrNoIntrospect = errors.New("the agent's introspect pages cannot be read")

// introspect asks the pages one question. Its only errors are vrouter.ErrNotFound and ErrNoIntrospect.
// If the pages did not answer in time, the second comes with context.DeadlineExceeded.
func introspect[T any](ctx context.Context, c *Contrail, ask func(context.Context, *vrouter.Introspect) (T, error)) (T, error) {
	return introspectWithin(ctx, c, c.IntrospectTimeout, ask)
}

func introspectWithin[T any](
	ctx context.Context, c *Contrail, timeout time.Duration, ask func(context.Context, *vrouter.Introspect) (T, error),
) (answer T, err error) {
	if c.Config.Introspect == "" {
		return answer, fmt.Errorf(`%w: "vrouter.introspect" is off`, ErrNoIntrospect)
	}
	err = c.inEitherScheme(func(pages *vrouter.Introspect) (err error) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		answer, err = ask(ctx, pages)
		return err
	})
	switch {
	case isAnswer(err):
		c.introspectAnswers.Store(true)
		return answer, err
	case errors.Is(err, context.DeadlineExceeded):
		return answer, fmt.Errorf("%w: %s gives no answer in time: %w", ErrNoIntrospect, c.Config.Introspect, context.DeadlineExceeded)
	}
	unread := fmt.Errorf("%w: %s", ErrNoIntrospect, err.Error()) // as text, since it is no failure of the agent's API
	if errors.Is(err, errWantsCertificate) {
		return answer, fault.Advise(unread, `name the node's certificate and key in "vrouter.cert-file" and "vrouter.key-file"`)
	}
	return answer, unread
}

// Pages returns a reader of the pages in the scheme that works, for a command that has many questions.
func (c *Contrail) Pages(ctx context.Context) (*vrouter.Introspect, error) {
	return introspect(ctx, c, func(ctx context.Context, pages *vrouter.Introspect) (*vrouter.Introspect, error) {
		if _, err := pages.InKernel(ctx); !isAnswer(err) { // any page would do
			return nil, err
		}
		return pages, nil
	})
}

func isAnswer(err error) bool { return err == nil || errors.Is(err, vrouter.ErrNotFound) }
