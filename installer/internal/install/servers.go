package install

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"reflect"

	"github.com/opencontrail/cni/installer/internal/config"
	"github.com/opencontrail/cni/installer/internal/disk"
	"github.com/opencontrail/cni/installer/internal/plan"
	"github.com/opencontrail/cni/internal/configapi"
	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/netconf"
)

// checkServers keeps servers and credentials that fail from taking the place of the node's present ones.
// An operator may still change them while those fail too. A DaemonSet would try
// until some outage let its mistake through, so it always waits for the new ones.
func (i *installation) checkServers(data []byte) error {
	// Under another --root, this machine's servers say nothing of the node's.
	if i.setup.verifying || !i.node.InDaemonSet && i.node.View != "/" {
		return nil
	}
	present, presentErr := netconf.ParseFile(disk.PlainText(i.configInUse().Data))
	wanted, wantedErr := netconf.ParseFile(data)
	if presentErr != nil || wantedErr != nil {
		return nil
	}
	secretsChange := len(i.plan.Folder(i.conf.OnNode(config.SecretsDir)).Written()) > 0
	if !secretsChange && reflect.DeepEqual(whatContrailIsAsked(present), whatContrailIsAsked(wanted)) {
		return nil
	}
	err := i.askServers(wanted, i.setup.Secrets)
	if err == nil || !i.node.InDaemonSet && i.askServers(present, SecretFlags{}) != nil {
		return nil
	}
	return plan.Blocked{Reason: fmt.Errorf("no pod could start with the new settings, so nothing is changed: %s", fault.Message(err))}
}

func whatContrailIsAsked(c *netconf.Config) netconf.Config {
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
