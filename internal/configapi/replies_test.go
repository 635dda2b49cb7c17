package configapi

import (
	"errors"
	"net/http"
	"sync/atomic"
	"testing"
)

const (
	someID     = "0d9a77c2-41f3-4b08-a6c5-7e8f90a1b2c3"
	referrerID = "d288dbcc-076b-4b40-a777-40ca4c6f36b6"
)

// Contrail's own replies to a DELETE of the VM someID.
var (
	deleted       = answer(200, "")
	doesNotExist  = answer(404, "ID "+someID+" does not exist")
	stillReferred = answer(409, "Delete when resource still referred: ['http://api:8082/virtual-router/"+referrerID+"']")
)

// inTurn gives one reply to each request, and fails the test unless all are asked for.
func inTurn(t *testing.T, replies ...http.HandlerFunc) *Client {
	var asked atomic.Int32
	t.Cleanup(func() {
		if int(asked.Load()) != len(replies) {
			t.Errorf("got %d requests, want %d", asked.Load(), len(replies))
		}
	})
	return connect(t, Options{Addresses: []string{listen(t, func(w http.ResponseWriter, r *http.Request) {
		replies[min(int(asked.Add(1)), len(replies))-1](w, r)
	})}})
}

func onlyUnlink(Kind, string) bool { return false }

func TestDeletedNeedsContrailsOwn404(t *testing.T) {
	type replies = []http.HandlerFunc
	for name, test := range map[string]struct {
		replies replies
		want    error
	}{
		"deleted":                     {replies{deleted, doesNotExist}, nil},
		"gone already":                {replies{doesNotExist}, nil},
		"the uuid is another kind's":  {replies{answer(404, "No virtual-machine object found for id "+someID)}, nil},
		"a page":                      {replies{answer(200, "<html>Please log in</html>")}, ErrBadReply},
		"JSON":                        {replies{answer(200, "{}")}, ErrBadReply},
		"an empty 200 to everything":  {replies{deleted, deleted}, ErrBadReply},
		"a 204 to everything":         {replies{answer(204, ""), answer(204, "")}, ErrBadReply},
		"an empty 200, then an error": {replies{deleted, answer(503, "")}, ErrUnreachable},
		"a proxy's 404":               {replies{answer(404, "no route")}, ErrBadReply},
		"a 404 that echoes the path":  {replies{answer(404, "Not found: '/virtual-machine/"+someID+"'")}, ErrBadReply},
		"a 404 that escapes the path": {replies{answer(404, "Cannot DELETE &#x2F;virtual-machine&#x2F;"+someID)}, ErrBadReply},
		"a 404 about another uuid":    {replies{answer(404, "ID "+referrerID+" does not exist")}, ErrBadReply},

		"unlinked":                  {replies{stillReferred, answer(200, `{"uuid": "`+referrerID+`"}`), deleted, doesNotExist}, nil},
		"the referrer is gone":      {replies{stillReferred, answer(404, "Unknown id: "+referrerID), deleted, doesNotExist}, nil},
		"ref-update gives a page":   {replies{stillReferred, answer(200, "<html>")}, ErrBadReply},
		"ref-update gives nothing":  {replies{stillReferred, answer(200, "")}, ErrBadReply},
		"ref-update gives no uuid":  {replies{stillReferred, answer(200, "{}")}, ErrBadReply},
		"ref-update is not proxied": {replies{stillReferred, answer(404, "no route")}, ErrBadReply},
	} {
		t.Run(name, func(t *testing.T) {
			err := inTurn(t, test.replies...).DeleteWith(t.Context(), KindVM, someID, onlyUnlink)
			if !errors.Is(err, test.want) || errors.Is(err, ErrNotFound) {
				t.Errorf("got %v, want %v", err, test.want)
			}
		})
	}
}

func TestAReferrerIsProvedGoneByTheObjectThatItBlocked(t *testing.T) {
	all := func(Kind, string) bool { return true }
	if err := inTurn(t, stillReferred, deleted, deleted, doesNotExist).DeleteWith(t.Context(), KindVM, someID, all); err != nil {
		t.Error(err)
	}
	if err := inTurn(t, stillReferred, deleted, stillReferred).DeleteWith(t.Context(), KindVM, someID, all); !errors.Is(err, ErrConflict) {
		t.Errorf("with a referrer that stayed: got %v", err)
	}
}

func TestASuccessThatIsNotContrailsIsABadReply(t *testing.T) {
	for name, test := range map[string]struct {
		call func(*Client) error
		good string
		bad  []string
	}{
		"Create": {
			func(c *Client) error { return c.Create(t.Context(), VM{}) },
			`{"virtual-machine": {"uuid": "x"}}`,
			[]string{`{"virtual-machine": null}`, `{"virtual-machine": {}}`},
		},
		"Get": {
			func(c *Client) error { _, err := Get[VM](t.Context(), c, "x"); return err },
			`{"virtual-machine": {"uuid": "x"}}`,
			[]string{`{"virtual-machine": null}`, `{"virtual-machine": {}}`, `{"project": {"uuid": "x"}}`},
		},
		"ReferringTo": {
			func(c *Client) error { _, err := ReferringTo[VM](t.Context(), c, "x"); return err },
			`{"virtual-machines": []}`,
			[]string{`{"virtual-machines": null}`, `{"virtual-machines": [null]}`, `{"virtual-machines": [{"uuid": "x"}]}`, `{"projects": []}`},
		},
		"IsTenant": {
			func(c *Client) error { _, err := c.IsTenant(t.Context()); return err },
			`{"token_info": null}`,
			nil,
		},
	} {
		ask := func(body string) error {
			return test.call(connect(t, Options{Addresses: []string{listen(t, answer(200, body))}, Credentials: keystone(t)}))
		}
		if err := ask(test.good); err != nil {
			t.Errorf("%s with %s: %v", name, test.good, err)
		}
		for _, body := range append(test.bad, "", "<html>", "null", "{}", "[]", `{"status": "ok"}`) {
			if err := ask(body); !errors.Is(err, ErrBadReply) {
				t.Errorf("%s with %q: got %v", name, body, err)
			}
		}
	}
}
