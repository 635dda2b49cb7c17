package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/containernetworking/cni/pkg/utils"
	cniversion "github.com/containernetworking/cni/pkg/version"

	"github.com/opencontrail/cni/pkg/netconf"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/fault"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/find"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/logfile"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/node"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/state"
)

// call is one run of the plugin. It holds what every verb needs; a verb reads
// the rest itself, so that DEL cannot fail on input that it has no use for.
type call struct {
	command    string
	cniVersion string
	input      map[string]json.RawMessage // the top level of stdin
	args       args
	argsErr    error
	request    find.Request
	node       *node.Node
}

func (c *call) read(v verb) error {
	stdin, err := c.readStdin()
	if err != nil {
		return err
	}
	config, err := netconf.Parse(stdin)
	if _, badKey := errors.AsType[*netconf.KeyError](err); badKey {
		return err
	} else if err != nil {
		return fault.New(fault.Undecodable, "%w", err)
	}
	c.cniVersion = config.CNIVersion
	if recent, _ := cniversion.GreaterThanOrEqualTo(c.cniVersion, v.since); !recent {
		return fault.New(fault.BadVersion, `%s needs a "cniVersion" of %s or later, not %s`, c.command, v.since, c.cniVersion)
	}
	log := logfile.Open(config.LogFile, config.LogLevel).With("command", c.command, "network", config.Name)
	if v.forContainer {
		if c.request.Key, err = readKey(config.Name); err != nil {
			return err
		}
		c.args, c.argsErr = parseArgs(os.Getenv("CNI_ARGS"))
		c.request.Pod = c.args.pod()
		log = log.With("container", c.request.Key.ContainerID, "ifname", c.request.Key.IfName)
	}
	log.Log(context.Background(), c.routineLevel(), "started", "pod", c.request.Pod.String(), "version", version)
	if c.command == "ADD" && len(config.Unknown) > 0 {
		log.Warn("ignoring unknown config keys", "keys", config.Unknown)
	}
	c.node, err = node.New(config, log)
	return err
}

// readStdin also notes the version to answer in, even if the rest is wrong.
func (c *call) readStdin() ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(os.Stdin, netconf.MaxSize+1))
	if err != nil {
		return nil, fault.New(fault.IO, "read the config: %w", err)
	}
	if len(data) > netconf.MaxSize {
		return nil, fault.New(fault.BadConfig, "the config is larger than the limit of %d bytes", netconf.MaxSize)
	}
	_ = json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &c.input) // netconf says what is wrong with it
	_ = c.decode("cniVersion", &c.cniVersion)
	return data, nil
}

// decode reads one top-level key of stdin, and leaves value alone if there is none.
func (c *call) decode(key string, value any) error {
	if c.input[key] == nil {
		return nil
	}
	return json.Unmarshal(c.input[key], value)
}

func readKey(network string) (state.Key, error) {
	key := state.Key{Network: network, ContainerID: os.Getenv("CNI_CONTAINERID"), IfName: os.Getenv("CNI_IFNAME")}
	if !netconf.IsIdentifier(key.ContainerID) {
		return key, fault.New(fault.BadEnvironment, "CNI_CONTAINERID %.80q is not a letter or digit followed by letters, digits and _.-", key.ContainerID)
	}
	if err := utils.ValidateInterfaceName(key.IfName); err != nil {
		return key, fault.New(fault.BadEnvironment, "CNI_IFNAME %.80q: %s", key.IfName, err.Msg)
	}
	return key, nil
}

// routineLevel keeps STATUS, which a runtime sends every few seconds, from filling the log.
func (c *call) routineLevel() slog.Level {
	if c.command == "STATUS" {
		return slog.LevelDebug
	}
	return slog.LevelInfo
}

// oneInterface reports whether this call is for one of the pod's interfaces,
// because a meta-plugin makes a call for each.
func (c *call) oneInterface() bool {
	config := c.node.Config
	if config.Interfaces != netconf.InterfacesAuto {
		return config.Interfaces == netconf.InterfacesOne
	}
	comm, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", os.Getppid()))
	parent := strings.TrimSpace(string(comm))
	// The kernel keeps 15 bytes of a process's name.
	named := config.MetaPlugin != "" && parent == config.MetaPlugin[:min(15, len(config.MetaPlugin))]
	return named || strings.HasPrefix(parent, "multus") || strings.HasPrefix(parent, "genie")
}
