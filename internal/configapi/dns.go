package configapi

import (
	"context"
	"strings"
)

const kindVirtualDNS Kind = "virtual-DNS"

type virtualDNSJSON struct {
	Data struct {
		Domain string `json:"domain_name"`
	} `json:"virtual_DNS_data"`
}

func (virtualDNSJSON) Kind() Kind { return kindVirtualDNS }

// Domain returns the domain of the virtual DNS that has this full name. The server shares each
// with every project of its Contrail domain, but a member also needs an RBAC rule to read one.
func (c *Client) Domain(ctx context.Context, virtualDNS string) (string, error) {
	ref, err := c.Resolve(ctx, kindVirtualDNS, strings.Split(virtualDNS, ":"))
	if err != nil {
		return "", err
	}
	server, err := Get[virtualDNSJSON](ctx, c, ref.UUID)
	return server.Data.Domain, err
}
