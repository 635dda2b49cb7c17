package vrouter

import (
	"context"
	"errors"
)

// Generation groups the releases by how a VM's config is looked up.
type Generation int

// The generations, oldest first.
const (
	NoLookup     Generation = iota + 1 // 3.x
	LookupByUUID                       // 4.0 to 2005
	LookupByName                       // 2008 and later, OpenSDN
)

func (g Generation) String() string {
	switch g {
	case NoLookup:
		return "3.x"
	case LookupByUUID:
		return "4.0 to 2005"
	case LookupByName:
		return "2008 or later"
	}
	return "unknown"
}

// Generation detects the agent's release from the routes that it has. It
// changes nothing, but costs an old agent a little memory, so do not poll it.
func (c *Client) Generation(ctx context.Context) (Generation, error) {
	generation, _, err := c.Detect(ctx, "not-a-uuid")
	if failed, ok := errors.AsType[*Error](err); ok {
		failed.Request = "detecting its release" // the probe's path would only mislead
	}
	return generation, err
}

// Detect is Generation with a VM's name as the probe, which saves a request: if
// the agent looks up by name and has that VM, its interfaces come back too.
func (c *Client) Detect(ctx context.Context, vmName string) (Generation, []Interface, error) {
	interfaces, err := c.VMConfig(ctx, vmName)
	if err == nil || errors.Is(err, ErrNotFound) {
		return LookupByName, interfaces, nil
	} else if !errors.Is(err, ErrNoRoute) {
		return 0, nil, err
	}
	switch hasLookup, err := c.HasLookup(ctx); {
	case err != nil:
		return 0, nil, err
	case hasLookup:
		return LookupByUUID, nil, nil
	}
	return NoLookup, nil, nil
}

// HasLookup reports whether the agent is 4.0 or later. Unlike Generation, it
// costs those releases nothing.
func (c *Client) HasLookup(ctx context.Context) (bool, error) {
	_, err := c.VMPort(ctx, noSuchID)
	if errors.Is(err, ErrNoRoute) {
		return false, nil
	} else if errors.Is(err, ErrNotFound) {
		return true, nil
	}
	return err == nil, err
}
