package testbed

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/containernetworking/cni/libcni"
	types100 "github.com/containernetworking/cni/pkg/types/100"
)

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
