package install

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"time"

	"github.com/opencontrail/cni/installer/internal/config"
	"github.com/opencontrail/cni/installer/internal/disk"
	"github.com/opencontrail/cni/installer/internal/node"
	"github.com/opencontrail/cni/installer/internal/plan"
	"github.com/opencontrail/cni/internal/configapi"
	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/netconf"
)

// retryAfter spares Keystone a failed login at every pass, for which it may lock the account.
const retryAfter = time.Minute

// serverRefusal is what Contrail last said to new settings.
type serverRefusal struct {
	settings string // their checksum
	when     time.Time
	err      error
}

func (i *installation) changesSecrets() bool {
	return len(i.plan.Folder(i.conf.OnNode(node.SecretsDir)).Written()) > 0
}

// checkServers refuses new servers or credentials that fail, so that they do not replace the node's present
// ones. From a shell they are accepted if the present ones fail too. A DaemonSet always waits until the new
// ones work: it tries again and again, so some outage would let its mistake through.
func (i *installation) checkServers(data []byte) error {
	// Under another --root, this machine's servers say nothing of the node's.
	if i.setup.verifying || !i.node.InDaemonSet && i.node.View != "/" {
		return nil
	}
	present, presentErr := netconf.ParseFile(disk.PlainText(i.presentConfig().Data))
	wanted, wantedErr := netconf.ParseFile(data)
	if presentErr != nil || wantedErr != nil {
		return nil
	}
	if !i.changesSecrets() && reflect.DeepEqual(serverSettings(present), serverSettings(wanted)) {
		return nil
	}
	settings := disk.New(slices.Concat(data, i.secrets[config.CredentialsName], i.secrets[config.CAName]), 0).Checksum()
	last := &i.setup.lastRefusal
	if last.settings == settings && time.Since(last.when) < retryAfter {
		return last.err
	}
	err := i.askServers(wanted, i.setup.Secrets)
	if err == nil || !i.node.InDaemonSet && i.askServers(present, SecretFlags{}) != nil {
		return nil
	}
	err = plan.Blocked{Reason: fmt.Errorf("no pod could start with the new settings, so nothing is changed: %s", fault.Message(err))}
	*last = serverRefusal{settings, time.Now(), err}
	return err
}

// presentConfig is the one that the new config takes over from: for a cluster's pods the first, whatever its name.
func (i *installation) presentConfig() config.Installed {
	if first, found := i.firstForCluster(); found && !i.setup.isStandalone() {
		return first
	}
	return i.configInUse()
}

// serverSettings keeps only the settings that decide whether Contrail's servers can serve a pod.
func serverSettings(c *netconf.Config) netconf.Config {
	return netconf.Config{
		VRouter: c.VRouter, APIServer: c.APIServer, Lookup: c.Lookup, VIFType: c.VIFType,
		Network: c.Network, Project: c.Project, SecurityGroups: c.SecurityGroups,
	}
}

// askServers is what STATUS asks of Contrail. The secrets that are yet to be copied are read at their source.
func (i *installation) askServers(c *netconf.Config, coming SecretFlags) error {
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	servers := contrail.New(c, slog.New(slog.DiscardHandler))
	if len(c.APIServer.Addresses) > 0 {
		api, err := i.newAPIClient(c, coming)
		servers.API = func() (*configapi.Client, error) { return api, err }
	}
	if err := servers.Agent.Ping(ctx); err != nil {
		return err
	}
	return servers.CheckAPIIfUsed(ctx)
}

// newAPIClient caches no token, which would hide a wrong password.
func (i *installation) newAPIClient(c *netconf.Config, coming SecretFlags) (*configapi.Client, error) {
	onNode := func(path string) string {
		reached, _ := i.node.Reach(path) // "" for a key that is not set
		return reached
	}
	api := c.APIServer
	options := configapi.Options{Addresses: api.Addresses, TLS: api.TLS, CAFile: cmp.Or(coming.CAFrom, onNode(api.CAFile))}
	var err error
	switch {
	case coming.CredentialsFrom != "":
		options.Credentials, err = configapi.ParseCredentials(i.secrets[config.CredentialsName])
	case api.CredentialsFile != "":
		options.Credentials, err = configapi.LoadCredentials(onNode(api.CredentialsFile))
	}
	if err != nil {
		return nil, err
	}
	return configapi.NewClient(options)
}
