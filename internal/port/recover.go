package port

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/store"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// A record can be lost or corrupt. What follows pieces one together from the links,
// the port files and the node's configs.

// recordOf reads an attachment's record, or recovers one that is corrupt. Where there
// is none, the result has no ports.
func (n *Node) recordOf(key store.Key) (*store.Record, error) {
	record, err := n.Store.Read(key)
	switch {
	case err == nil:
		return record, nil
	case !n.Store.Has(key):
		return &store.Record{Key: key}, nil
	}
	return n.Recover(key)
}

// Recover pieces an attachment's record together. The result may have no ports.
func (n *Node) Recover(key store.Key) (*store.Record, error) {
	record := &store.Record{Key: key, Started: store.Stamp{Boot: n.Now.Boot}}
	owners, ownersErr := n.Owners()
	for _, owner := range owners {
		if owner.Label.Names(key) {
			record.Started = owner.Label.Started
			record.Ports = append(record.Ports, portNamed(owner.Label.VMI))
		}
	}
	ids, filesErr := n.Files.List()
	for _, vmi := range ids {
		file, _ := n.Files.Read(vmi)
		if file.Owner == key.String() && !slices.Contains(record.VMIs(), vmi) {
			record.Ports = append(record.Ports, portNamed(vmi))
		}
	}
	if len(record.Ports) > 0 {
		n.complete(record)
	}
	return record, fault.Join(ownersErr, filesErr)
}

// RecoverPort pieces together the record of a port that has no link. The key may be zero.
func (n *Node) RecoverPort(vmi string, key store.Key) *store.Record {
	record := &store.Record{Key: key, Ports: []store.Port{portNamed(vmi)}}
	n.complete(record)
	return record
}

func portNamed(vmi string) store.Port { return store.Port{VMI: vmi, HostLink: link.HostName(vmi)} }

// complete gives a record the site and the plugs of the config that is likeliest to have made it.
func (n *Node) complete(record *store.Record) {
	config := n.configOf(record)
	record.Site = store.SiteOf(config)
	for i, p := range record.Ports {
		if p.VLAN != 0 {
			record.Site.VIFType = netconf.Macvlan
		}
		if p.Plug.ThroughVM {
			continue
		}
		plug := contrail.GuessPlug(config, p.VMI)
		if file, err := vrouter.PortDir(config.Dir).Read(p.VMI); err == nil {
			plug.NetworkID, plug.ProjectID, plug.Type = file.NetworkID, file.ProjectID, file.Type
			record.Site.VIFType = netconf.Veth
		}
		record.Ports[i].Plug = plug
	}
}

// Configs lists those that may have attached a port: this call's, the installed ones, and the defaults.
func (n *Node) Configs() []*netconf.Config {
	return slices.Concat([]*netconf.Config{n.Config}, n.installed(), []*netconf.Config{netconf.Defaults()})
}

// configOf narrows the configs by each clue in turn, unless none of them fits it.
func (n *Node) configOf(record *store.Record) *netconf.Config {
	vmi := record.Ports[0].VMI
	configs := n.Configs()
	for _, fits := range []func(*netconf.Config) bool{
		func(c *netconf.Config) bool { return contrail.CanDelete(c, vmi) },
		func(c *netconf.Config) bool {
			_, err := vrouter.PortDir(c.Dir).Read(vmi)
			return !errors.Is(err, fs.ErrNotExist)
		},
		func(c *netconf.Config) bool { return c.Name == record.Network },
	} {
		// Each config is tried once, since the port's file may be removed meanwhile.
		fitting := slices.DeleteFunc(slices.Clone(configs), func(c *netconf.Config) bool { return !fits(c) })
		if len(fitting) > 0 {
			configs = fitting
		}
	}
	return configs[0]
}

// Migrate brings the state folder to this release's format.
func (n *Node) Migrate(ctx context.Context) error {
	migration := store.Migration{Store: n.Store, Now: n.Now, Netns: n.Netns, Complete: n.complete}
	return migration.Run(ctx)
}
