// Package netconf reads and writes the plugin's CNI configuration.
//
// Clusters have two dialects of it: a nested one ("vrouter": {"port": 9091})
// and the official plugin's flat one ("vrouter-port": 9091). Either,
// or a mix, is parsed into one validated Config.
package netconf

import (
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"time"
)

// The plugin's names, as a config's "type".
const (
	Type         = "opencontrail"
	OfficialType = "contrail-k8s-cni"
)

// PortMappings is the capability through which a runtime passes a pod's host ports.
const PortMappings = "portMappings"

// MaxSize is the largest config that is accepted, in bytes.
const MaxSize = 1 << 20

// What holds where a key is not set, and the node does not tell otherwise.
const (
	UsualCluster = "k8s"
	UsualMTU     = 1500
)

// UntilAnswered is the default "gateway-wait": ADD fails if a gateway that should answer does not.
const UntilAnswered time.Duration = -1

// Lookup says where a pod's interfaces are looked up.
type Lookup string

// The values of the "lookup" key.
const (
	LookupAuto      Lookup = "auto"
	LookupAgent     Lookup = "agent"
	LookupAPIServer Lookup = "apiserver"
)

// Interfaces says how many of a pod's interfaces one call handles.
type Interfaces string

// The values of the "interfaces" key.
const (
	InterfacesAuto Interfaces = "auto"
	InterfacesAll  Interfaces = "all"
	InterfacesOne  Interfaces = "one"
)

// VIFType is the kind of link that a pod gets.
type VIFType string

// The values of the "vif-type" key. Macvlan is nested mode.
const (
	Veth    VIFType = "veth"
	Macvlan VIFType = "macvlan"
)

// Config is a validated configuration with every default filled in.
type Config struct {
	CNIVersion string
	Name       string
	Type       string

	VRouter   VRouter
	APIServer APIServer
	// Introspect is the host:port of the agent's introspect pages, or empty if they are not to be read.
	Introspect string
	// CertFile and KeyFile are the node's certificate, for introspect pages that ask for one.
	CertFile, KeyFile string

	Dir         string // the agent's port files
	OfficialDir string // the official plugin's files
	StateDir    string

	Timeout      time.Duration
	GatewayWait  time.Duration // UntilAnswered, or how long ADD waits before it goes on without an answer
	ClusterName  string        // empty if it is to be found
	DockerSocket string
	MTU          int // 0 if it is to follow from the node's links
	Lookup       Lookup

	// Network is domain, project and name. When it is set, the plugin creates
	// each container's objects itself.
	Network        []string
	Project        []string   // domain and name of the project that holds and owns those objects
	SecurityGroups [][]string // each like Network; if there are none, the project's default
	Unfiltered     bool       // no group at all is wanted

	Interfaces      Interfaces
	MetaPlugin      string // a meta-plugin's process name, besides Multus and Genie
	VIFType         VIFType
	ParentInterface string

	LogFile  string
	LogLevel slog.Level

	// Bare means that the config has no "contrail" object. See Inherit.
	Bare bool
	// Unknown lists the keys that were ignored.
	Unknown []string
}

// VRouter locates the node's vRouter agent.
type VRouter struct {
	IP   string
	Port int
}

// Address is the agent's host:port.
func (v VRouter) Address() string {
	return net.JoinHostPort(v.IP, strconv.Itoa(v.Port))
}

// APIServer locates the config API.
type APIServer struct {
	Addresses       []string // host:port, in the order to try; empty if none is configured
	Port            int      // of the addresses that named none
	DefaultDomain   string
	TLS             bool
	CAFile          string
	CredentialsFile string
}

// KeyError reports a key whose value cannot be used.
type KeyError struct {
	Key     string // as the config spells it, such as "vrouter.port" or "vrouter-port"
	Problem string
}

func (e *KeyError) Error() string {
	return fmt.Sprintf("config key %q: %s", e.Key, e.Problem)
}
