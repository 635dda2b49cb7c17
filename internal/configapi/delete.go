package configapi

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// DeleteWith deletes an object; one that is already gone is no error. Of the objects
// that refer to it, those that alsoDelete picks are deleted likewise, and the others
// only lose that ref. One that keeps its ref, or a child, gives a HeldError. The others
// come first, so a VMI that is held keeps its instance-ips.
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

// deletePastReferrers repeats sendDelete for as long as its refusals name new referrers to clear away.
func (c *Client) deletePastReferrers(ctx context.Context, object Handle, alsoDelete func(Kind, string) bool) (gone bool, err error) {
	isOurs := func(h Handle) bool { return alsoDelete(h.Kind, h.UUID) }
	cleared := map[Handle]bool{}
	// A refusal names the referrers of one kind, even those that RBAC hides. If that kind is a VMI's
	// instance-ips, only a read shows in time what else holds it. It runs beside the DELETE, for a slow server.
	mustRead := object.Kind == KindInterface
	for {
		var read referrers
		var readErr error
		var reading sync.WaitGroup
		if mustRead {
			reading.Go(func() { read, readErr = c.referrersOf(ctx, object) })
		}
		gone, refused := c.sendDelete(ctx, object.Kind, object.UUID)
		reading.Wait()
		if children := namedIn(refused, "children still present"); len(children) > 0 {
			return false, &HeldError{Object: object, By: children[0], IsChild: true, Cause: refused}
		}
		named := namedIn(refused, "still referred")
		if !slices.ContainsFunc(named, func(h Handle) bool { return !cleared[h] || !isOurs(h) }) {
			return gone, refused
		}
		delete(read, named[0].Kind)
		next := slices.DeleteFunc(slices.Concat(named, read.visible()), isOurs)
		putBack := slices.IndexFunc(next, func(h Handle) bool { return cleared[h] }) // by its controller
		switch {
		case putBack >= 0:
			err = &HeldError{Object: object, By: next[putBack], Cause: refused}
		case len(next) > 0:
			err = c.unlinkAll(ctx, next, object)
		case readErr != nil:
			err = readErr
		case len(read) > 0:
			err = &HeldError{Object: object, By: Handle{Kind: read.kinds()[0]}, Cause: errHidden}
		default:
			next, mustRead = named, false
			err = c.deleteAll(ctx, next, alsoDelete)
		}
		if err != nil {
			return false, err
		}
		for _, from := range next {
			cleared[from] = true
		}
	}
}

func (c *Client) deleteAll(ctx context.Context, objects []Handle, alsoDelete func(Kind, string) bool) error {
	for _, object := range objects {
		if _, err := c.deletePastReferrers(ctx, object, alsoDelete); err != nil {
			return err
		}
	}
	return nil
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
