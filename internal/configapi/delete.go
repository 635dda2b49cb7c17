package configapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// DeleteWith deletes an object; one that is already gone is no error. Of the objects
// that refer to it, those that alsoDelete picks are deleted likewise, and the others
// only lose that ref. An object that has children gives ErrConflict.
//
// It succeeds only once Contrail has said that the object does not exist. Contrail
// accepts a DELETE with an empty 200, which a proxy might send too, so the DELETE is
// then repeated. Unlike a GET, that needs no further rights. The referrers need no
// such proof, because Contrail keeps an object for as long as anything refers to it.
func (c *Client) DeleteWith(ctx context.Context, kind Kind, id string, alsoDelete func(Kind, string) bool) error {
	gone, err := c.deletePastReferrers(ctx, kind, id, alsoDelete)
	if gone || err != nil {
		return err
	}
	gone, err = c.sendDelete(ctx, kind, id)
	if gone || err != nil {
		return err
	}
	return c.badReply(http.MethodDelete, objectPath(kind, id), errors.New("it was accepted twice, and Contrail would have answered the second with a 404"))
}

// deletePastReferrers repeats sendDelete for as long as its refusals name new referrers to clear away.
func (c *Client) deletePastReferrers(ctx context.Context, kind Kind, id string, alsoDelete func(Kind, string) bool) (gone bool, err error) {
	// Each refusal names the referrers of one kind, even those that lists hide from this user.
	cleared := map[referrer]bool{}
	for {
		gone, err := c.sendDelete(ctx, kind, id)
		before := len(cleared)
		for _, from := range referrersIn(err) {
			if cleared[from] {
				continue // its controller has put the ref back
			}
			cleared[from] = true
			if alsoDelete(from.kind, from.id) {
				if _, err := c.deletePastReferrers(ctx, from.kind, from.id, alsoDelete); err != nil {
					return false, err
				}
			} else if err := c.dropRef(ctx, from, kind, id); err != nil {
				return false, fmt.Errorf("unlink %s %s from %s %s: %w", from.kind, from.id, kind, id, err)
			}
		}
		if len(cleared) == before {
			return gone, err
		}
	}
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

type referrer struct {
	kind Kind
	id   string
}

var objectURL = pattern(`/([\w-]+)/([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\b`)

// referrersIn lists the objects whose refs made a delete fail.
func referrersIn(err error) []referrer {
	reply, ok := errors.AsType[*refusal](err)
	if !ok || !errors.Is(err, ErrConflict) || !strings.Contains(reply.body, "still referred") {
		return nil
	}
	var found []referrer
	for _, match := range objectURL().FindAllStringSubmatch(reply.body, -1) {
		found = append(found, referrer{Kind(match[1]), match[2]})
	}
	return found
}

func (c *Client) dropRef(ctx context.Context, from referrer, kind Kind, id string) error {
	update := struct {
		Operation string `json:"operation"`
		Kind      Kind   `json:"type"`
		UUID      string `json:"uuid"`
		RefKind   Kind   `json:"ref-type"`
		RefUUID   string `json:"ref-uuid"`
	}{"DELETE", from.kind, from.id, kind, id}
	var updated struct {
		UUID json.RawMessage `json:"uuid"` // an old release passes on what its store returns, so null counts too
	}
	err := c.call(ctx, http.MethodPost, "/ref-update", update, &updated)
	if reply, answered := errors.AsType[*refusal](err); answered && errors.Is(err, ErrNotFound) {
		// Contrail names the referrer that is gone, in words that differ by release.
		if strings.Contains(reply.body, from.id) {
			return nil
		}
		return c.badReply(http.MethodPost, "/ref-update", reply)
	}
	if err == nil && updated.UUID == nil {
		return c.badReply(http.MethodPost, "/ref-update", errors.New("it has no uuid"))
	}
	return err
}
