package diagnose

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/opencontrail/cni/internal/confdir"
	"github.com/opencontrail/cni/internal/port"
)

// Doctor checks what a pod depends on, in the order in which it is needed.
func Doctor(ctx context.Context, o Options) (Report, error) {
	c := &checkup{}
	install := c.findInstall(o)
	o.ConfDir = install.Runtime.ConfDir
	var nodes []*port.Node
	file, err := o.findConfig()
	if err != nil {
		c.fail("config", err, "name the config with --config")
		c.checkWithoutConfig(install)
	} else {
		if nodes, err = o.openNodes(ctx); err != nil {
			return nil, err
		}
		c.checkConfig(file)
		c.checkInstall(ctx, install, file)
		c.checkNode(ctx, nodes, o, file)
	}
	if o.Bundle == "" {
		return c, nil
	}
	if err := writeBundle(ctx, o, c, nodes); err != nil {
		return nil, fmt.Errorf("write the bundle: %w", err)
	}
	c.pass("bundle", "written to %s", o.Bundle)
	return c, nil
}

func (c *checkup) checkConfig(file confdir.File) {
	if file.Podman {
		c.pass("config", "%s: podman's network %q, on %s", file.Path, file.Name, strings.Join(file.Network, ":"))
	} else {
		c.pass("config", "%s: network %q, CNI %s", file.Path, file.Name, file.CNIVersion)
	}
	if file.Node != nil && file.Node.Path != file.Path {
		c.pass("config", `it has no "contrail" object, so its settings are those of %s`, file.Node.Path)
	}
	if unknown := file.Misspelt(); len(unknown) > 0 {
		c.warn("config", "these keys are ignored: "+strings.Join(unknown, ", "), "check their spelling and their nesting")
	}
}

func (c *checkup) checkNode(ctx context.Context, nodes []*port.Node, o Options, file confdir.File) {
	n := nodes[0]
	n.Contrail.TokenDir = "" // a cached token would hide a wrong password until it expires
	configs := o.ours()
	c.checkOtherNetworks(ctx, configs, file)
	c.checkDriver(ctx, configs)
	generation, agentUp := c.checkAgent(ctx, nodes)
	if agentUp {
		c.checkControlNode(ctx, n, generation)
		if err := n.Contrail.CheckPlatform(ctx); err != nil {
			c.fail("agent", err, "")
		}
	}
	c.checkMTU(n)
	apiUp := c.checkAPI(ctx, n, generation, agentUp)
	for _, exposure := range n.Contrail.Exposures() {
		c.warn("TLS", exposure.Problem, exposure.Advice)
	}
	var stale []removal
	if c.checkFolders(n) { // otherwise gc could remove none of them
		stale = c.checkStale(ctx, nodes)
	}
	if !agentUp {
		return // every line from here on would only repeat that
	}
	switch rows, err := inspectAll(ctx, nodes); {
	case err != nil:
		c.fail("ports", err, `check "state-dir"`)
	case o.Pod == "":
		c.checkPorts(withoutStale(rows, stale))
	case apiUp:
		c.followPod(ctx, n, generation, o, rows, stale)
	}
}

// checkFolders reports whether the state folder is writable.
func (c *checkup) checkFolders(n *port.Node) bool {
	const advice = "free some space, remount the disk read-write, or run this as root"
	for _, dir := range n.Folders() {
		if err := port.CheckWritable(dir); err != nil {
			c.fail("folder", err, advice)
		} else {
			c.pass("folder", "%s is writable", dir)
		}
	}
	if err := port.CheckWritable(filepath.Dir(n.Config.LogFile)); err != nil {
		c.warn("folder", err.Error()+"; pods still start, but leave no log", advice)
	}
	return port.CheckWritable(n.Config.StateDir) == nil
}
