package fault

import (
	"fmt"
	"strings"
)

// Join is errors.Join on one line, which is how runtimes show a message.
func Join(errs ...error) error {
	var all []error
	for _, err := range errs {
		if inner, ok := err.(*joined); ok { //nolint:errorlint // a wrapped one has words of its own
			all = append(all, inner.errs...)
		} else if err != nil {
			all = append(all, err)
		}
	}
	if len(all) == 0 {
		return nil
	}
	return &joined{all}
}

type joined struct{ errs []error }

func (j *joined) Unwrap() []error { return j.errs }

func (j *joined) Error() string {
	const shown = 20
	var texts []string
	for _, err := range j.errs[:min(shown, len(j.errs))] {
		texts = append(texts, err.Error())
	}
	if len(j.errs) > shown {
		texts = append(texts, fmt.Sprintf("and %d more", len(j.errs)-shown))
	}
	return strings.Join(texts, "; ")
}
