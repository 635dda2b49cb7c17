package configapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// DeleteWith deletes an object; one that is already gone is no error. Of the objects
// that refer to it, those that alsoDelete picks are deleted likewise, and the others
// only lose that ref. One that keeps its ref, or a child, gives a HeldError.
//
// It succeeds only once Contrail has said that the object does not exist. Contrail
// accepts a DELETE with an empty 200, which a proxy might send too, so the DELETE is
// then repeated. Unlike a GET, that needs no further rights. The referrers need no
// such proof, because Contrail keeps an object for as long as anything refers to it.
func (c *Client) DeleteWith(ctx context.Context, kind Kind, id string, alsoDelete func(Kind, string) bool) error {
	gone, err := c.deletePastReferrers(ctx, Handle{kind, id}, alsoDelete)
	if gone || err != nil {
		return err
	}
	gone, err = c.sendDelete(ctx, kind, id)
	if gone || err != nil {
		return err
	}
	return c.badReply(http.MethodDelete, objectPath(kind, id), errors.New("it was accepted twice, and Contrail would have answered the second with a 404"))
}

// HeldError means that an object stays because of somebody else's: a referrer
// that cannot be unlinked, or a child.
type HeldError struct {
	Object, By Handle
	IsChild    bool
	Cause      error
}

// Problem is the error without the server's reply.
func (e *HeldError) Problem() string {
	if e.IsChild {
		return fmt.Sprintf("cannot delete %s while it has the child %s", e.Object, e.By)
	}
	return fmt.Sprintf("cannot unlink %s from %s", e.By, e.Object)
}

func (e *HeldError) Error() string { return e.Problem() + ": " + e.Cause.Error() }
func (e *HeldError) Unwrap() error { return e.Cause }

// deletePastReferrers repeats sendDelete for as long as its refusals name new referrers to clear away.
func (c *Client) deletePastReferrers(ctx context.Context, object Handle, alsoDelete func(Kind, string) bool) (gone bool, err error) {
	// Each refusal names the referrers of one kind, even those that lists hide from this user.
	cleared := map[Handle]bool{}
	for {
		gone, refused := c.sendDelete(ctx, object.Kind, object.UUID)
		if children := namedIn(refused, "children still present"); len(children) > 0 {
			return false, &HeldError{Object: object, By: children[0], IsChild: true, Cause: refused}
		}
		before := len(cleared)
		for _, from := range namedIn(refused, "still referred") {
			var err error
			switch ours := alsoDelete(from.Kind, from.UUID); {
			case cleared[from] && ours:
				continue
			case cleared[from]: // its controller has put the ref back
				err = &HeldError{Object: object, By: from, Cause: refused}
			case ours:
				_, err = c.deletePastReferrers(ctx, from, alsoDelete)
			default:
				err = c.unlinkReferrer(ctx, from, object)
			}
			if err != nil {
				return false, err
			}
			cleared[from] = true
		}
		if len(cleared) == before {
			return gone, refused
		}
	}
}

// unlinkReferrer tells a refusal, which asking again will not change, from other failures.
func (c *Client) unlinkReferrer(ctx context.Context, from, object Handle) error {
	err := c.Unlink(ctx, from, object)
	if err == nil {
		return nil
	}
	reply, answered := errors.AsType[*refusal](err)
	if answered && slices.Contains([]int{http.StatusBadRequest, http.StatusForbidden, http.StatusConflict}, reply.status) {
		return &HeldError{Object: object, By: from, Cause: err}
	}
	return fmt.Errorf("unlink %s from %s: %w", from, object, err)
}

// sendDelete makes one request, and reports whether Contrail said that the object
// does not exist. False with no error means that the request was accepted.
func (c *Client) sendDelete(ctx context.Context, kind Kind, id string) (gone bool, err error) {
	path := objectPath(kind, id)
	err = c.call(ctx, http.MethodDelete, path, nil, emptyBody{})
	reply, answered := errors.AsType[*refusal](err)
	if !answered || !errors.Is(err, ErrNotFound) {
		return false, err
	}
	// The uuid alone would prove nothing: another server's 404 may echo the path.
	for _, words := range []string{"ID " + id + " does not exist", "object found for id " + id, "Unknown id: " + id} {
		if strings.Contains(reply.body, words) {
			return true, nil
		}
	}
	return false, c.badReply(http.MethodDelete, path, reply)
}

var objectURL = pattern(`/([\w-]+)/([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\b`)

// namedIn lists the objects that made a delete fail, if Contrail gave this reason.
func namedIn(err error, reason string) []Handle {
	reply, ok := errors.AsType[*refusal](err)
	if !ok || !errors.Is(err, ErrConflict) || !strings.Contains(reply.body, reason) {
		return nil
	}
	var found []Handle
	for _, match := range objectURL().FindAllStringSubmatch(reply.body, -1) {
		found = append(found, Handle{Kind(match[1]), match[2]})
	}
	return found
}
