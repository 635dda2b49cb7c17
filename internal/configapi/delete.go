package configapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
)

// Delete removes an object; one that is already gone is no error. While other
// objects refer to it, the answer is ErrConflict: see DeleteWith.
func (c *Client) Delete(ctx context.Context, kind Kind, id string) error {
	path := objectPath(kind, id)
	err := c.call(ctx, http.MethodDelete, path, nil, nil)
	reply, answered := errors.AsType[*refusal](err)
	if !answered || !errors.Is(err, ErrNotFound) {
		return err
	}
	// Contrail names the uuid. A 404 that does not, or that echoes the path, is a proxy's or another server's.
	if !strings.Contains(reply.body, id) || strings.Contains(reply.body, path) {
		return &Error{c.String(), "DELETE " + path, ErrBadReply, reply}
	}
	return nil
}

// DeleteWith is Delete, but clears away the objects of any kind that refer to this
// one. Those that alsoDelete picks are deleted likewise; the others only lose that
// ref. An object that has children still gives ErrConflict.
func (c *Client) DeleteWith(ctx context.Context, kind Kind, id string, alsoDelete func(Kind, string) bool) error {
	// Each refusal names the referrers of one kind, even those that lists hide from this user.
	cleared := map[referrer]bool{}
	for {
		err := c.Delete(ctx, kind, id)
		before := len(cleared)
		for _, from := range referrersIn(err) {
			if cleared[from] {
				continue // its controller has put the ref back
			}
			cleared[from] = true
			if alsoDelete(from.kind, from.id) {
				if err := c.DeleteWith(ctx, from.kind, from.id, alsoDelete); err != nil {
					return err
				}
			} else if err := c.dropRef(ctx, from, kind, id); err != nil {
				return fmt.Errorf("unlink %s %s from %s %s: %w", from.kind, from.id, kind, id, err)
			}
		}
		if len(cleared) == before {
			return err
		}
	}
}

// Unlink drops every ref to an object that objects of the kind from hold. It
// deletes nothing.
func (c *Client) Unlink(ctx context.Context, from, kind Kind, id string) error {
	holders, err := list[Meta](ctx, c, from, "back_ref_id", id)
	if err != nil {
		return err
	}
	for _, holder := range holders {
		if err := c.dropRef(ctx, referrer{from, holder.UUID}, kind, id); err != nil {
			return err
		}
	}
	return nil
}

type referrer struct {
	kind Kind
	id   string
}

var objectURL = regexp.MustCompile(`/([\w-]+)/([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\b`)

// referrersIn lists the objects whose refs made a delete fail.
func referrersIn(err error) []referrer {
	reply, ok := errors.AsType[*refusal](err)
	if !ok || !errors.Is(err, ErrConflict) || !strings.Contains(reply.body, "still referred") {
		return nil
	}
	var found []referrer
	for _, match := range objectURL.FindAllStringSubmatch(reply.body, -1) {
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
	if err := c.call(ctx, http.MethodPost, "/ref-update", update, nil); !errors.Is(err, ErrNotFound) {
		return err
	}
	return nil
}
