package configapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// HeldError means that an object stays because of somebody else's: a referrer
// that cannot be unlinked, or a child.
type HeldError struct {
	Object  Handle
	By      Handle // without a uuid, if the server hides that
	IsChild bool
	Cause   error
}

func (e *HeldError) Error() string {
	switch {
	case e.IsChild:
		return fmt.Sprintf("cannot delete %s while it has the child %s: %v", e.Object, e.By, e.Cause)
	case e.By.UUID == "":
		return fmt.Sprintf("cannot unlink a hidden %s from %s: %v", e.By.Kind, e.Object, e.Cause)
	}
	return fmt.Sprintf("cannot unlink %s from %s: %v", e.By, e.Object, e.Cause)
}

func (e *HeldError) Unwrap() error { return e.Cause }

// LacksRule reports whether RBAC lets the user unlink nothing at all, whoever owns it.
func (e *HeldError) LacksRule() bool {
	reply, answered := errors.AsType[*refusal](e.Cause)
	return answered && strings.Contains(reply.body, " to C ref-update in ")
}

// unlinkAll goes on past the referrers that hold the object, and then reports the first.
// A hold is a refusal, which asking again will not change.
func (c *Client) unlinkAll(ctx context.Context, referrers []Handle, object Handle) (held error) {
	for _, from := range referrers {
		err := c.Unlink(ctx, from, object)
		reply, answered := errors.AsType[*refusal](err)
		refused := answered && slices.Contains([]int{http.StatusBadRequest, http.StatusForbidden, http.StatusConflict}, reply.status)
		if err != nil && !refused {
			return fmt.Errorf("unlink %s from %s: %w", from, object, err)
		}
		if refused && held == nil {
			held = &HeldError{Object: object, By: from, Cause: err}
		}
	}
	return held
}

// referrers are the objects that refer to one, by kind. The server leaves out a list
// that was empty, but not one that it has emptied of what the user may not read.
type referrers map[Kind][]Ref

var errHidden = fmt.Errorf("%w: RBAC hides it from this user", ErrDenied)

func (r referrers) kinds() []Kind { return slices.Sorted(maps.Keys(r)) }

func (r referrers) visible() (handles []Handle) {
	for _, kind := range r.kinds() {
		for _, ref := range r[kind] {
			handles = append(handles, Handle{kind, ref.UUID})
		}
	}
	return handles
}

// referrersOf finds none for an object that is gone, or that the user may delete but not read.
func (c *Client) referrersOf(ctx context.Context, object Handle) (referrers, error) {
	var answer envelope
	path := objectPath(object.Kind, object.UUID)
	err := c.call(ctx, http.MethodGet, path+"?exclude_children=true", nil, &answer)
	if errors.Is(err, ErrNotFound) || errors.Is(err, ErrDenied) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var fields map[string]json.RawMessage
	if err := answer.open(object.Kind, &fields); err != nil {
		return nil, c.badReply(http.MethodGet, path, err)
	}
	found := referrers{}
	for field, value := range fields {
		name, isBackRefs := strings.CutSuffix(field, "_back_refs")
		if !isBackRefs {
			continue
		}
		var refs []Ref
		if err := json.Unmarshal(value, &refs); err != nil {
			return nil, c.badReply(http.MethodGet, path, err)
		}
		found[Kind(strings.ReplaceAll(name, "_", "-"))] = refs
	}
	return found, nil
}
