package main

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/containernetworking/cni/pkg/utils"
	cniversion "github.com/containernetworking/cni/pkg/version"

	"github.com/opencontrail/cni/internal/confdir"
	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/logfile"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/store"
)

// call is one run of the plugin. It holds what every verb needs; a verb reads
// the rest itself, so that DEL cannot fail on input that it has no use for.
type call struct {
	command    string
	cniVersion string
	input      map[string]json.RawMessage // the top level of stdin
	inherited  *confdir.File              // the node's config, if the call's inherits from it
	namedStore store.Store                // the state folder that the call's config names by itself
	args       args
	argsErr    error
	request    contrail.Request
	node       *port.Node
	flushLog   func() // nil until the log is open
}

func (c *call) read(v verb) error {
	stdin, err := c.readStdin()
	if err != nil {
		return err
	}
	own, ownErr := netconf.ParseLeniently(stdin)
	if own == nil {
		return fault.New(fault.Undecodable, "%w", ownErr)
	}
	if v.forContainer {
		c.args, c.argsErr = parseArgs(os.Getenv("CNI_ARGS"))
		c.request.Pod = c.args.pod()
	}
	file := confdir.File{Data: stdin, Config: own, Err: ownErr}
	// A config for Kubernetes may be an attachment definition, which root did not write.
	// Its author can add "network", but has no say in CNI_ARGS.
	if !file.Standalone() || c.request.Pod.InKubernetes() {
		file = file.Inherit("")
	} else if c.command == "ADD" {
		file = file.Tuned()
	}
	if err := c.refusal(file, ownErr); err != nil {
		return err
	}
	c.cniVersion = own.CNIVersion
	if recent, _ := cniversion.GreaterThanOrEqualTo(c.cniVersion, v.since); !recent {
		return fault.New(fault.BadVersion, `%s needs a "cniVersion" of %s or later, not %s`, c.command, v.since, c.cniVersion)
	}
	if v.forContainer {
		if c.request.Key, err = readKey(own.Name); err != nil {
			return err
		}
		c.request.One = oneInterface(file.Config)
	}
	c.inherited = file.Node
	c.namedStore = store.Store(own.StateDir)
	return c.open(file.Config, file.Err)
}

// refusal says why the call cannot go on with a config, whose error by itself is ownErr.
func (c *call) refusal(file confdir.File, ownErr error) error {
	switch {
	case file.Err == nil:
		return nil
	case c.command == "DEL": // a config that has gone bad since ADD must not keep a pod from ending
		return nil
	case c.command == "CHECK" && ownErr == nil: // it goes by the record, whatever the node's config says now
		return nil
	case fault.CodeOf(ownErr) == fault.BadVersion:
		return ownErr
	}
	return fault.New(fault.BadConfig, "%w", file.Err)
}

// open starts the log and opens the node, once the config and the request are read.
func (c *call) open(config *netconf.Config, badKey error) (err error) {
	log, flush := logfile.Open(config.LogFile, config.LogLevel)
	c.flushLog = flush
	log = log.With("command", c.command, "network", config.Name)
	if c.request.Key != (store.Key{}) {
		log = log.With("container", c.request.Key.ContainerID, "ifname", c.request.Key.IfName)
	}
	if c.inherited != nil {
		log = log.With("settings", c.inherited.Path)
	}
	log.Log(context.Background(), c.routineLevel(), "started", "pod", c.request.Pod.String(), "version", version)
	if unknown := config.Misspelt(); c.command == "ADD" && len(unknown) > 0 {
		log.Warn("ignoring unknown config keys", "keys", unknown)
	}
	if badKey != nil {
		log.Warn("going on without a bad value", "error", badKey)
	}
	installed := func() []*netconf.Config { return confdir.Valid(confdir.OursOfCaller()) }
	c.node, err = port.New(config, installed, log)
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

func readKey(network string) (store.Key, error) {
	key := store.Key{Network: network, ContainerID: os.Getenv("CNI_CONTAINERID"), IfName: os.Getenv("CNI_IFNAME")}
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
func oneInterface(config *netconf.Config) bool {
	if config.Interfaces != netconf.InterfacesAuto {
		return config.Interfaces == netconf.InterfacesOne
	}
	parent := parentName()
	// The kernel keeps 15 bytes of a process's name.
	named := config.MetaPlugin != "" && parent == config.MetaPlugin[:min(15, len(config.MetaPlugin))]
	return named || strings.HasPrefix(parent, "multus") || strings.HasPrefix(parent, "genie")
}

// parentName takes the parent's PID from /proc too. Multus's daemon may have a PID
// namespace of its own, and runs the plugin in a chroot that has the host's /proc.
func parentName() string {
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), "\nPPid:\t")
	pid, _, _ := strings.Cut(rest, "\n")
	comm, _ := os.ReadFile("/proc/" + pid + "/comm")
	return strings.TrimSpace(string(comm))
}
