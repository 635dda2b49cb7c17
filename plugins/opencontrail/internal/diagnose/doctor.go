package diagnose

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontrail/cni/pkg/vrouter"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/node"
)

// doctor checks what a pod depends on, in the order in which it is needed.
func doctor(ctx context.Context, o options) (report, error) {
	c := &checkup{}
	file, err := o.findConfig()
	if err != nil {
		c.fail("config", err, "name the config with --config")
		return c, nil
	}
	c.pass("config", "%s: network %q, CNI %s", file.path, file.Name, file.CNIVersion)
	if len(file.Unknown) > 0 {
		c.warn("config", "these keys are ignored: "+strings.Join(file.Unknown, ", "), "check their spelling and their nesting")
	}
	n, err := file.lookOnly()
	if err != nil {
		return nil, err
	}
	n.TokenDir = "" // a cached token would hide a wrong password until it expires
	c.checkRanking(o.confDir, file)
	c.checkBinaries(ctx, o.binDir, file)
	generation, agentUp := c.checkAgent(ctx, n)
	apiUp := c.checkAPI(ctx, n, generation, agentUp)
	var leaks []leak
	if c.checkFolders(n) { // looking for leaks takes locks, which need a writable folder
		leaks = c.checkLeaks(ctx, n)
	}
	if !agentUp {
		return c, nil // every line from here on would only repeat that
	}
	switch rows, err := inspectAll(ctx, n); {
	case err != nil:
		c.fail("ports", err, `check "state-dir"`)
	case o.pod == "":
		c.checkPorts(withoutDead(rows, leaks))
	case apiUp:
		c.followPod(ctx, n, generation, o, rows, leaks)
	}
	return c, nil
}

func (c *checkup) checkAgent(ctx context.Context, n *node.Node) (vrouter.Generation, bool) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	generation, err := n.Agent.Generation(ctx)
	if err != nil {
		c.fail("agent", err, "check that the vRouter agent runs")
	} else {
		c.pass("agent", "%s is release %s", n.Agent.Address(), generation)
	}
	return generation, err == nil
}

// checkAPI reports whether a lookup can go on.
func (c *checkup) checkAPI(ctx context.Context, n *node.Node, generation vrouter.Generation, agentUp bool) bool {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	server := n.Config.APIServer
	if agentUp && !n.UsesAPI(generation) || !agentUp && len(server.Addresses) == 0 {
		if agentUp {
			c.pass("config API", "not needed: pods are looked up in the agent")
		}
		return true
	}
	err := n.CheckAPI(ctx)
	switch {
	case err != nil:
		c.fail("config API", err, `correct the "apiserver" settings, or the file that they name`)
	case server.CredentialsFile != "":
		c.pass("config API", "%s accepts the credentials in %s", strings.Join(server.Addresses, " or "), server.CredentialsFile)
	default:
		c.pass("config API", "%s answers", strings.Join(server.Addresses, " or "))
	}
	return err == nil
}

// checkFolders reports whether the state folder is writable.
func (c *checkup) checkFolders(n *node.Node) bool {
	const advice = "free some space, remount the disk read-write, or run this as root"
	for _, dir := range n.Folders() {
		if err := node.CheckWritable(dir); err != nil {
			c.fail("folder", err, advice)
		} else {
			c.pass("folder", "%s is writable", dir)
		}
	}
	if err := node.CheckWritable(filepath.Dir(n.Config.LogFile)); err != nil {
		c.warn("folder", err.Error()+"; pods still start, but leave no log", advice)
	}
	return node.CheckWritable(n.Config.StateDir) == nil
}

func (c *checkup) checkLeaks(ctx context.Context, n *node.Node) []leak {
	found, err := collect(ctx, n, true)
	counts := map[string]int{}
	for _, entry := range found.Leaks {
		if counts[entry.Kind]++; entry.Error != "" {
			err = errors.New(entry.Error)
		}
	}
	switch {
	case err != nil:
		c.fail("leaks", err, `run this as root, and check "state-dir"`)
	case len(found.Leaks) > 0:
		c.fail("leaks", fmt.Errorf("dead attachments: %d, stray ports: %d, owed deletes: %d",
			counts[node.LeakedAttachment], counts[node.LeakedPort], counts[node.OwedDelete]),
			"run opencontrail gc, or leave them to the next ADD or DEL")
	default:
		c.pass("leaks", "none, and no delete is owed")
	}
	return found.Leaks
}

// withoutDead drops the rows that are already reported as leaks.
func withoutDead(rows []row, leaks []leak) []row {
	return slices.DeleteFunc(slices.Clone(rows), func(r row) bool {
		return slices.ContainsFunc(leaks, func(l leak) bool { return l.Name == r.key.String() })
	})
}

func (c *checkup) checkPorts(rows []row) {
	var unsound []row
	for _, r := range rows {
		if r.Problems != (problems{}) {
			unsound = append(unsound, r)
		}
	}
	if len(unsound) == 0 {
		c.pass("ports", "%d attached; kernel, port files and agent agree", len(rows))
		return
	}
	first := unsound[0]
	c.fail("ports", fmt.Errorf("%d of %d differ from their record, such as %s: %s", len(unsound), len(rows), first.owner(), first.Problems.list()[0]),
		"opencontrail ports lists them all; recreate those pods")
}
