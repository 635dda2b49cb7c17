package configapi

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
)

// Handle names an object of any kind.
type Handle struct {
	Kind Kind
	UUID string
}

func (h Handle) String() string { return string(h.Kind) + " " + h.UUID }

// Link makes one object refer to another, beside whatever it refers to already.
// It takes the right to write the first, and to link the second.
func (c *Client) Link(ctx context.Context, from, to Handle) error {
	return c.updateRef(ctx, "ADD", from, to)
}

// Unlink undoes Link, and takes the same rights. A ref or a referrer that is already gone is no error.
func (c *Client) Unlink(ctx context.Context, from, to Handle) error {
	err := c.updateRef(ctx, "DELETE", from, to)
	reply, answered := errors.AsType[*refusal](err)
	if !answered || !errors.Is(err, ErrNotFound) {
		return err
	}
	// Contrail names the referrer that is gone, in words that differ by release.
	if strings.Contains(reply.body, from.UUID) {
		return nil
	}
	return c.badReply(http.MethodPost, "/ref-update", reply)
}

func (c *Client) updateRef(ctx context.Context, operation string, from, to Handle) error {
	update := struct {
		Operation string `json:"operation"`
		Kind      Kind   `json:"type"`
		UUID      string `json:"uuid"`
		RefKind   Kind   `json:"ref-type"`
		RefUUID   string `json:"ref-uuid"`
	}{operation, from.Kind, from.UUID, to.Kind, to.UUID}
	var updated struct {
		UUID json.RawMessage `json:"uuid"` // an old release passes on what its store returns, so null counts too
	}
	err := c.call(ctx, http.MethodPost, "/ref-update", update, &updated)
	if err == nil && updated.UUID == nil {
		return c.badReply(http.MethodPost, "/ref-update", errors.New("it has no uuid"))
	}
	return err
}
