package diagnose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontrail/cni/internal/confdir"
	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/reconcile"
	"github.com/opencontrail/cni/pkg/vrouter"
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
	c.checkPodman(ctx, o, file)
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

func (c *checkup) checkAgent(ctx context.Context, nodes []*port.Node) (vrouter.Generation, bool) {
	n := nodes[0]
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	generation, err := n.Contrail.Agent.Generation(ctx)
	if err != nil {
		if count := countRunning(nodes); count > 0 {
			err = fmt.Errorf("%w. Running pods are hurt too, since vRouter sets up no new flow without it: %d on this node", err, count)
		}
		c.fail("agent", err, "check that the vRouter agent runs")
	} else {
		c.pass("agent", "%s is release %s", n.Contrail.Agent.Address(), generation)
	}
	return generation, err == nil
}

// countRunning counts the containers that have a link, the official plugin's too.
func countRunning(nodes []*port.Node) int {
	containers := map[string]bool{}
	for _, a := range listAttached(nodes) {
		if a.running {
			containers[a.record.ContainerID] = true
		}
	}
	return len(containers)
}

func (c *checkup) checkControlNode(ctx context.Context, n *port.Node, generation vrouter.Generation) {
	switch address, err := n.Contrail.ControlNode(ctx); {
	case errors.Is(err, contrail.ErrNoIntrospect):
		c.warn("control", "neither the control node nor whether ports are active was checked: "+err.Error(),
			cmp.Or(fault.AdviceOf(err), `if the pages are served elsewhere, set "vrouter.introspect"`))
		c.warnUnknown(n, generation)
	case err != nil:
		c.fail("control", fmt.Errorf("%w, so new pods get no network", err), "")
	default:
		c.pass("control", "the agent is connected to control node %.80q", address)
	}
}

// warnUnknown says what ADD has to do without, on a node whose introspect cannot be read.
func (c *checkup) warnUnknown(n *port.Node, generation vrouter.Generation) {
	if n.Config.ClusterName == "" && n.Config.Network == nil && generation == vrouter.LookupByName {
		name, _ := n.Contrail.LikelyCluster()
		c.warn("unknown", fmt.Sprintf("the cluster's name: ADD takes it to be %.80q", name), `set "cluster-name" if kube-manager has another`)
	}
	if len(n.Config.APIServer.Addresses) == 0 {
		c.warn("unknown", "which networks are layer 2: a pod starts even if its gateway is silent", `mend introspect, or set "apiserver.address"`)
	}
	if n.Contrail.UsesAPI(generation) {
		c.warn("unknown", "whether vRouter runs in DPDK, where this config's containers would get no network", "mend introspect")
	}
}

// checkAPI reports whether a lookup can go on.
func (c *checkup) checkAPI(ctx context.Context, n *port.Node, generation vrouter.Generation, agentUp bool) bool {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	server := n.Config.APIServer
	if agentUp && !n.Contrail.UsesAPI(generation) {
		c.pass("config API", "not needed: pods are looked up in the agent")
		return true
	} else if !agentUp && len(server.Addresses) == 0 {
		return true
	}
	err := n.Contrail.CheckAPI(ctx)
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

func (c *checkup) checkStale(ctx context.Context, nodes []*port.Node) []removal {
	found, err := runPasses(ctx, nodes, true)
	counts := map[string]int{}
	for _, entry := range found.Removals {
		if entry.Hold != nil {
			c.fail("leaks", fmt.Errorf("the delete of port %s is pending: %s", entry.Name, entry.Hold.Problem), entry.Hold.Advice)
		} else {
			counts[entry.Kind]++
		}
		if entry.Error != "" {
			err = errors.New(entry.Error)
		}
	}
	switch {
	case err != nil:
		c.fail("leaks", err, `run this as root, and check "state-dir"`)
	case len(counts) > 0:
		c.fail("leaks", fmt.Errorf("stale attachments: %d, stale ports: %d, pending deletes: %d",
			counts[reconcile.StaleAttachment], counts[reconcile.StalePort], counts[reconcile.PendingDelete]),
			"run opencontrail gc, or leave them to a later ADD or DEL")
	case len(found.Removals) == 0:
		c.pass("leaks", "none, and no delete is pending")
	}
	return found.Removals
}

// withoutStale drops the rows that are already reported as stale.
func withoutStale(rows []row, stale []removal) []row {
	return slices.DeleteFunc(slices.Clone(rows), func(r row) bool {
		return slices.ContainsFunc(stale, func(entry removal) bool { return entry.Name == r.key.String() })
	})
}

func (c *checkup) checkPorts(all []row) {
	rows := slices.DeleteFunc(slices.Clone(all), func(r row) bool { return r.Unknown != "" && r.Problems == problems{} })
	i := slices.IndexFunc(all, func(r row) bool { return r.Unknown != "" })
	if len(rows) < len(all) {
		c.warn("ports", fmt.Sprintf("%d of %d were not checked, such as %s: %s", len(all)-len(rows), len(all), all[i].owner(), all[i].Unknown),
			"opencontrail ports lists them all")
		if len(rows) == 0 {
			return
		}
	}
	unsound := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.Problems == problems{} })
	unseen := slices.IndexFunc(rows, func(r row) bool { return r.PodUnseen != "" })
	switch {
	case len(unsound) > 0:
		first := unsound[0]
		c.fail("ports", fmt.Errorf("%d of %d differ from their record, such as %s: %s", len(unsound), len(rows), first.owner(), first.Problems.list()[0]),
			"opencontrail ports lists them all; "+first.Problems.advice())
	case unseen >= 0:
		c.pass("ports", "%d attached; host links, port files and agent agree", len(rows))
	default:
		c.pass("ports", "%d attached; kernel, port files and agent agree", len(rows))
	}
	if unseen >= 0 {
		c.warnUnseen("ports", rows[unseen])
	}
}

func (c *checkup) warnUnseen(check string, r row) {
	c.warn(check, "addresses and routes inside pods were not checked: "+r.PodUnseen, "to check those too, run the installed opencontrail, as in /opt/cni/bin, as root on the node itself")
}
