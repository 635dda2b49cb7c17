package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/opencontrail/cni/test/contrailsim"
)

// control is the path of a running simulator's socket. Being a file, it can be
// reached from outside the simulator's network namespace.
type control string

func controlHandler(sim *contrailsim.Sim) http.Handler {
	mux := http.NewServeMux()
	handle := func(pattern string, f func(*http.Request) (any, error)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if answer, err := f(r); err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
			} else {
				_ = json.NewEncoder(w).Encode(answer) // the client may have left
			}
		})
	}
	handle("GET /ports", func(*http.Request) (any, error) { return sim.Agent.Ports(), sim.Settle() })
	handle("GET /objects", func(*http.Request) (any, error) { return sim.Objects(), nil })
	handle("GET /pods", func(*http.Request) (any, error) { return sim.Pods(), nil })
	handle("POST /pods", func(r *http.Request) (any, error) {
		var pod contrailsim.Pod
		if err := json.NewDecoder(r.Body).Decode(&pod); err != nil {
			return nil, err
		}
		return sim.AddPod(pod)
	})
	handle("DELETE /pods/{pod}", func(r *http.Request) (any, error) {
		name := r.PathValue("pod")
		pods := slices.DeleteFunc(sim.Pods(), func(p contrailsim.Pod) bool { return p.UID != name && p.Namespace+"/"+p.Name != name })
		if len(pods) == 0 {
			return nil, fmt.Errorf("no pod %s", name)
		}
		for _, pod := range pods {
			sim.RemovePod(pod.UID)
		}
		return nil, nil
	})
	handle("POST /floating-ips", func(r *http.Request) (any, error) {
		var floating contrailsim.FloatingIP
		if err := json.NewDecoder(r.Body).Decode(&floating); err != nil {
			return nil, err
		}
		return sim.CreateFloatingIP(floating), nil
	})
	handle("POST /refs", func(r *http.Request) (any, error) {
		var ref refCmd
		if err := json.NewDecoder(r.Body).Decode(&ref); err != nil {
			return nil, err
		}
		if ref.Action == "unlink" {
			return nil, sim.DropRef(ref.From, ref.To)
		}
		return nil, sim.SetRef(ref.From, ref.To)
	})
	handle("POST /agent/start", func(*http.Request) (any, error) { return nil, sim.Agent.Start() })
	handle("POST /agent/restart", func(*http.Request) (any, error) { return nil, sim.Agent.Restart() })
	handle("POST /agent/stop", func(*http.Request) (any, error) {
		sim.Agent.Stop()
		return nil, nil
	})
	return mux
}

// call sends one request and decodes the answer, unless that is nil.
func (c control) call(ctx context.Context, method, path string, body, answer any) error {
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, method, "http://contrailsim"+path, bytes.NewReader(data))
	if err != nil {
		return err
	}
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", string(c))
	}
	client := http.Client{Timeout: time.Minute, Transport: &http.Transport{DialContext: dial}}
	resp, err := client.Do(req)
	if err != nil {
		return fmt.Errorf("no simulator answers on %s: %w", c, errors.Unwrap(err))
	}
	defer resp.Body.Close()
	if data, err = io.ReadAll(resp.Body); err != nil {
		return err
	}
	if resp.StatusCode != http.StatusOK {
		return errors.New(string(bytes.TrimSpace(data)))
	}
	if answer == nil {
		return nil
	}
	return json.Unmarshal(data, answer)
}
