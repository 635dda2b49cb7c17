package vrouter

import (
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
)

func (i *Introspect) fail(page string, kind, cause error) error {
	return &Error{i.client.address, "GET " + page, kind, cause}
}

func (i *Introspect) get(ctx context.Context, page string) ([]byte, error) {
	status, body, err := i.client.send(ctx, http.MethodGet, page, nil)
	if err == nil && status != http.StatusOK {
		return nil, i.fail(page, ErrBadReply, fmt.Errorf("status %d with %.80q", status, body))
	}
	return body, err
}

func (i *Introspect) unreadable(page string, cause error) error {
	return i.fail(page, ErrBadReply, fmt.Errorf("%.200q", cause.Error()))
}

// readRecord reads a page that is one response, and no table. Such a page has
// another response, the refusal, for what the agent does not know.
func (i *Introspect) readRecord(ctx context.Context, page, response, refusal string, into any) error {
	body, err := i.get(ctx, page)
	if err != nil {
		return err
	}
	for decoder := xml.NewDecoder(bytes.NewReader(body)); err == nil; {
		var token xml.Token
		token, err = decoder.Token()
		start, _ := token.(xml.StartElement)
		switch start.Name.Local {
		case "":
		case refusal:
			return i.fail(page, ErrNotFound, nil)
		case response:
			if err = decoder.DecodeElement(into, &start); err == nil {
				return nil
			}
		default:
			err = errors.New("it holds no " + response)
		}
	}
	return i.unreadable(page, err)
}

// readPage returns the items of a page that holds the named response.
func readPage[T any](ctx context.Context, i *Introspect, page, response, item string) ([]T, error) {
	body, err := i.get(ctx, page)
	if err != nil {
		return nil, err
	}
	items, err := decodePage[T](body, response, item)
	if err != nil {
		return nil, i.unreadable(page, err)
	}
	return items, nil
}

// decodePage looks at any depth, since the agent wraps a response that it pages in a list.
func decodePage[T any](body []byte, response, item string) ([]T, error) {
	var items []T
	answered := false
	for decoder := xml.NewDecoder(bytes.NewReader(body)); ; {
		token, err := decoder.Token()
		start, _ := token.(xml.StartElement)
		switch {
		case errors.Is(err, io.EOF) && answered:
			return items, nil
		case errors.Is(err, io.EOF):
			return nil, errors.New("it holds no " + response)
		case start.Name.Local == response:
			answered = true
		case start.Name.Local == item:
			items = append(items, *new(T))
			err = decoder.DecodeElement(&items[len(items)-1], &start)
		}
		if err != nil {
			return nil, err
		}
	}
}
