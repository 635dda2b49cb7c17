package testbed

import (
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"slices"
)

// DockerSocket is where ServeDocker listens.
const DockerSocket = "/var/run/docker.sock"

// ServeDocker answers container inspections on DockerSocket, with the pod UID
// label of each of the node's sandboxes, until the listener is closed.
func (n *Node) ServeDocker() (net.Listener, error) {
	listener, err := net.Listen("unix", DockerSocket)
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /containers/{id}/json", n.inspect)
	mux.HandleFunc("GET /{version}/containers/{id}/json", n.inspect)
	go func() {
		if err := http.Serve(listener, mux); !errors.Is(err, net.ErrClosed) {
			panic(err)
		}
	}()
	return listener, nil
}

func (n *Node) inspect(w http.ResponseWriter, r *http.Request) {
	n.mu.Lock()
	defer n.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	i := slices.IndexFunc(n.sandboxes, func(s *Sandbox) bool { return s.ContainerID == r.PathValue("id") })
	if i < 0 {
		w.WriteHeader(http.StatusNotFound)
		_ = json.NewEncoder(w).Encode(map[string]string{"message": "No such container: " + r.PathValue("id")})
		return
	}
	var container struct {
		ID     string `json:"Id"`
		Config struct{ Labels map[string]string }
	}
	container.ID = r.PathValue("id")
	if pod := n.sandboxes[i].Pod; pod.Name != "" {
		container.Config.Labels = map[string]string{
			"io.kubernetes.pod.name": pod.Name, "io.kubernetes.pod.namespace": pod.Namespace, "io.kubernetes.pod.uid": pod.RuntimeUID(),
		}
	}
	_ = json.NewEncoder(w).Encode(container)
}
