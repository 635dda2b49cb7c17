package testbed

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/containernetworking/cni/libcni"
	types100 "github.com/containernetworking/cni/pkg/types/100"
)

// DockerSocket is where ServeDocker listens.
const DockerSocket = "/var/run/docker.sock"

// LibCNI returns the library through which real runtimes call plugins.
func (n *Node) LibCNI() *libcni.CNIConfig { return libcni.NewCNIConfig(n.cniPath(), nil) }

// List loads a config or a conflist for LibCNI. Like Config's other methods,
// it panics on one that is malformed.
func (c Config) List() *libcni.NetworkConfigList {
	if members(c)["plugins"] == nil {
		c = c.Chain()
	}
	list, err := libcni.NetworkConfFromBytes(c)
	if err != nil {
		panic(fmt.Sprintf("config %q: %v", c, err))
	}
	return list
}

// Runtime describes the sandbox's eth0 for LibCNI.
func (s *Sandbox) Runtime() *libcni.RuntimeConf {
	return &libcni.RuntimeConf{ContainerID: s.ContainerID, NetNS: s.Netns, IfName: "eth0", Args: s.args()}
}

// WriteConfig puts a file into the node's config folder, where cnitool looks.
func (n *Node) WriteConfig(name string, config Config) error {
	return os.WriteFile(filepath.Join(n.root, ConfDir, name), config, 0o644)
}

// CNITool runs the real cnitool, which must be among Options.Tools, on the
// network of that name in the config folder. The verb is cnitool's, such as
// "add", which alone has a result. Env may add CAP_ARGS or CNI_IFNAME.
// cnitool derives a container ID of its own from the namespace's path.
func (n *Node) CNITool(verb, network string, s *Sandbox, env ...string) (*types100.Result, error) {
	cmd := exec.Command(n.Tool(CNITool), verb, network, s.Netns)
	cmd.Env = append([]string{
		"CNI_PATH=" + strings.Join(n.cniPath(), ":"),
		"NETCONFPATH=" + filepath.Join(n.root, ConfDir),
		"CNI_ARGS=" + s.Args(),
	}, env...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("cnitool %s: %w: %s", verb, err, bytes.TrimSpace(stderr.Bytes()))
	}
	if verb != "add" {
		return nil, nil
	}
	return parseResult(out)
}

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
