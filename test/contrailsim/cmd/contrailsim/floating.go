package main

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"

	"github.com/opencontrail/cni/test/contrailsim"
)

type addFloatingIPCmd struct {
	Name    string     `arg:"" help:"Its name in the pool default-domain:admin:public:pool."`
	Address netip.Addr `arg:"" help:"Its address."`
	Owner   string     `help:"The project that owns it. The default is the admin's."`
}

func (c *addFloatingIPCmd) Run(ctx context.Context, sim control) error {
	var id string
	if err := sim.call(ctx, http.MethodPost, "/floating-ips", contrailsim.FloatingIP{Name: c.Name, Address: c.Address, Owner: c.Owner}, &id); err != nil {
		return err
	}
	fmt.Println(id)
	return nil
}

type refCmd struct {
	Action string `arg:"" enum:"link,unlink" help:"One of ${enum}."`
	From   string `arg:"" help:"The referrer's uuid."`
	To     string `arg:"" help:"The target's uuid."`
}

func (c *refCmd) Run(ctx context.Context, sim control) error {
	return sim.call(ctx, http.MethodPost, "/refs", c, nil)
}
