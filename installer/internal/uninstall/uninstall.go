// Package uninstall plans to take what the manifest lists off a node, and to put back what that displaced.
package uninstall

import (
	"fmt"
	"slices"
	"strings"

	"github.com/opencontrail/cni/installer/internal/adopt"
	"github.com/opencontrail/cni/installer/internal/config"
	"github.com/opencontrail/cni/installer/internal/master"
	"github.com/opencontrail/cni/installer/internal/node"
	"github.com/opencontrail/cni/installer/internal/plan"
	"github.com/opencontrail/cni/internal/preflight"
)

// Request says what is to go.
type Request struct {
	Force bool       `help:"Go ahead although pods are attached, deletes are pending, or a config would be left without its plugin."`
	Node  node.Flags `embed:"" group:"Node"`

	// Bare is set for a run with neither --watch nor --conf-name. If such a run finds no config
	// to remove, it is taken to be meant for the plugin.
	Bare bool `kong:"-"`
}

// Open finds the node's folders.
func (r *Request) Open() (*node.Node, error) { return r.Node.Open(false) }

// Check has nothing to say, since no pod needs to start.
func (*Request) Check(*node.Node) []preflight.Finding { return nil }

// removal is one plan in the making.
type removal struct {
	request          *Request
	plan             *plan.Plan
	leaving, staying []network
	bins             []*plan.Folder // where the leaving networks have their programs
	callers          []*plan.Folder // where configs may call those
	last             bool           // no staying network needs the programs
}

// Plan has the configs first, and then the programs.
func (r *Request) Plan(n *node.Node) (*plan.Plan, error) {
	p, err := adopt.Start(n, nil)
	if err != nil {
		return nil, err
	}
	if n.Role == node.RolePodman {
		return r.planDriver(p)
	}
	adoptionChanges := len(p.Changes)
	u := r.newRemoval(p)
	configs := u.configsInSight()
	config.WarnOfBadLines(p, config.In(u.leaving[0].conf))
	warnOfDriver(p)

	// Displaced configs return before ours goes, so the node always has one.
	u.planUndisplace()
	for _, w := range u.leaving {
		u.planConfig(w)
	}
	if n.Role == node.RoleMaster {
		master.PlanRemoval(p)
	}
	objections := u.planPrograms()
	u.planSecrets()
	for _, w := range u.leaving {
		delete(w.conf.Listed.Networks, w.stem)
	}

	removes := len(p.Changes) > adoptionChanges
	if removes {
		uses, err := findUses(n, configs, u.concerns)
		if err := r.guard(p, append(uses, objections...), err); err != nil {
			return nil, err
		}
	}
	if removes || u.last { // otherwise any token is another network's
		planTokens(p, configs)
	}
	return p, p.Finish()
}

func (r *Request) newRemoval(p *plan.Plan) *removal {
	u := &removal{request: r, plan: p}
	u.leaving, u.staying = r.sortNetworks(p)
	u.bins = u.findBins()
	u.callers = u.findCallers()
	if named := u.leaving[0]; r.Bare && named.listed == nil && len(named.own) == 0 && !u.isServed() {
		// Another network that uses the plugin is then a reason to refuse, and not to do nothing.
		u.staying = slices.DeleteFunc(u.staying, func(w network) bool { return slices.ContainsFunc(u.bins, w.uses) && !w.isUnseen() })
	}
	u.last = !slices.ContainsFunc(u.bins, u.isNeeded)
	return u
}

// concerns reports whether a network's pods would lose their plugin or their config.
func (u *removal) concerns(name string) bool {
	return u.last || slices.ContainsFunc(u.leaving, func(w network) bool { return w.isCalled(name) })
}

// guard refuses a plan that has objections, or whose search for them failed.
// Under --force it only warns.
func (r *Request) guard(p *plan.Plan, objections []string, searchErr error) error {
	if searchErr != nil {
		err := fmt.Errorf("cannot tell whether pods are attached: %w", searchErr)
		if !r.Force {
			return fmt.Errorf("%w %s", err, forceHint(p.Node))
		}
		objections = append(objections, err.Error())
	}
	if len(objections) > 0 && !r.Force {
		return plan.Blocked{Reason: fmt.Errorf("the plugin is in use: %s %s", strings.Join(objections, "; "), forceHint(p.Node))}
	}
	for _, objection := range objections {
		p.Warnf("%s", objection)
	}
	return nil
}

func forceHint(n *node.Node) string {
	if n.InDaemonSet {
		return "(the chart's uninstall.force=true goes ahead anyway; with no chart, set OPENCONTRAIL_FORCE=true)"
	}
	return "(--force goes ahead anyway)"
}
