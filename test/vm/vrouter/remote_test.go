//go:build vrouter

package vrouter

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"time"
)

// Both guests run this binary. On node2 it runs no tests, but serves node1's calls.

const remotePort = 7000

var (
	procedures   = http.NewServeMux()
	remoteClient = &http.Client{Timeout: 3 * time.Minute}
)

// nothing is the argument or the result of a procedure that needs none.
type nothing struct{}

// onEitherNode returns a function that runs f on the node that it is given. Call it to
// initialise a package variable. In and Out travel as JSON, and an error as its text.
func onEitherNode[In, Out any](name string, f func(In) (Out, error)) func(*machine, In) (Out, error) {
	procedures.HandleFunc("POST /"+name, func(w http.ResponseWriter, r *http.Request) {
		var in In
		if err := json.NewDecoder(r.Body).Decode(&in); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		out, err := f(in)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		_ = json.NewEncoder(w).Encode(out) // the caller sees a reply that is cut short
	})
	return func(m *machine, in In) (out Out, err error) {
		if m == here {
			return f(in)
		}
		if err := m.call(name, in, &out); err != nil {
			return out, fmt.Errorf("on %s: %w", m, err)
		}
		return out, nil
	}
}

func (m *machine) remoteAddress() string {
	return netip.AddrPortFrom(m.management.Addr(), remotePort).String()
}

func (m *machine) call(name string, in, out any) error {
	request, err := json.Marshal(in)
	if err != nil {
		return err
	}
	reply, err := remoteClient.Post("http://"+m.remoteAddress()+"/"+name, "application/json", bytes.NewReader(request))
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil {
		return err
	}
	if reply.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", name, bytes.TrimSpace(body))
	}
	return json.Unmarshal(body, out)
}
