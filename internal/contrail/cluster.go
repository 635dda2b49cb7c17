package contrail

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/store"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// From release 2008, a pod's VM is asked for by a name that begins with the cluster's name. Unless
// the config sets it, a call tries the one that last found a pod on this node, or the usual
// one. Only if the pod does not turn up does it search the agent's VMs.

// How long a pod has to be missing before a search, since in most calls it is only late.
// While the cluster's name is a guess, each search that finds nothing doubles the time.
const (
	searchForGuess = 250 * time.Millisecond
	searchForKnown = 5 * time.Second
)

// missingPod is a source's answer that the wrong name of the cluster would explain.
type missingPod struct{ error }

func (e missingPod) Unwrap() error { return e.error }

func isMissing(err error) bool {
	_, missing := errors.AsType[missingPod](err)
	return missing
}

func (c *Contrail) clusterTopic() string { return "cluster-" + c.Agent.Address() }

// LikelyCluster returns the name that a call tries first, and whether that is more than a guess.
func (c *Contrail) LikelyCluster() (name string, known bool) {
	name = cmp.Or(c.Config.ClusterName, store.Learned(c.clusterTopic()))
	return cmp.Or(name, netconf.UsualCluster), name != ""
}

// clusterSearch is a Source that needs the cluster's name, and finds that too.
type clusterSearch struct {
	Source   // looks in the cluster that is being tried
	contrail *Contrail
	pod      Pod
	sourceIn func(cluster string) Source

	cluster string        // the name that is being tried
	known   bool          // it is more than a guess
	pause   time.Duration // before the next search
	due     time.Time     // when the next search is due; if zero, at the first miss
	doubt   error         // why the last search left the name in doubt
}

// inAnyCluster takes a function that makes the source for a cluster's name.
func (c *Contrail) inAnyCluster(pod Pod, sourceIn func(cluster string) Source) *clusterSearch {
	s := &clusterSearch{contrail: c, pod: pod, sourceIn: sourceIn}
	s.cluster, s.known = c.LikelyCluster()
	s.Source = sourceIn(s.cluster)
	return s
}

// postpone leaves the manager some time before the next search.
func (s *clusterSearch) postpone() {
	longest := min(searchForKnown, s.contrail.Config.Timeout/4)
	s.pause = min(max(searchForGuess, 2*s.pause), longest)
	if s.known || s.doubt != nil {
		s.pause = longest
	}
	s.due = time.Now().Add(s.pause)
}

func (s *clusterSearch) Look(ctx context.Context) ([]Interface, error) {
	found, err := s.Source.Look(ctx)
	if isMissing(err) && time.Now().After(s.due) {
		tried := s.cluster
		s.doubt = s.search(ctx)
		s.postpone()
		if s.cluster != tried {
			found, err = s.Source.Look(ctx)
		}
	}
	switch {
	case err == nil && s.contrail.Config.ClusterName == "":
		store.Learn(s.contrail.clusterTopic(), s.cluster)
	case isMissing(err) && errors.Is(s.doubt, ErrNoIntrospect):
		return nil, fault.Advise(err, `%s; and since introspect cannot be read, set "cluster-name" to kube-manager's, unless that is %.80q`,
			fault.AdviceOf(err), s.cluster)
	case isMissing(err) && s.doubt != nil:
		return nil, s.doubt
	}
	return found, err
}

// search turns to the cluster in which the agent has the pod, if there is one.
func (s *clusterSearch) search(ctx context.Context) error {
	if learned, known := s.contrail.LikelyCluster(); known && !s.known { // another call has found its pod meanwhile
		s.turnTo(learned)
		return nil
	}
	clusters, err := s.contrail.clustersOf(ctx, s.pod)
	set := s.contrail.Config.ClusterName
	switch {
	case err != nil || len(clusters) == 0 || slices.Contains(clusters, s.cluster):
		return err
	case len(clusters) > 1:
		return fault.Advise(fault.New(fault.TryLater, "the agent has a pod of this name in each of the clusters %.80q, and the runtime sent no UID", clusters),
			`set "cluster-name" to this node's`)
	case set != "":
		code := fault.BadConfig
		if !s.pod.hasUUID() { // then that may be another cluster's pod, and this one may yet come
			code = fault.TryLater
		}
		return fault.Advise(fault.New(code, `"cluster-name" is %q, but the agent has the pod in the cluster %.80q`, set, clusters[0]),
			"remove the key, or correct it")
	}
	s.turnTo(clusters[0])
	s.contrail.Log.Info("found the cluster's name", "cluster", s.cluster)
	return nil
}

func (s *clusterSearch) turnTo(cluster string) {
	s.cluster, s.known, s.Source = cluster, true, s.sourceIn(cluster)
}

// clustersOf lists the clusters in which the agent has a pod: by its UID, or else by its namespace and name.
func (c *Contrail) clustersOf(ctx context.Context, pod Pod) ([]string, error) {
	ending := pod.VMName("")
	vms, err := introspect(ctx, c, func(ctx context.Context, pages *vrouter.Introspect) ([]vrouter.VM, error) {
		return pages.VMs(ctx, ending)
	})
	var clusters []string
	for _, vm := range vms {
		cluster, named := strings.CutSuffix(vm.Name, ending)
		if named && cluster != "" && pod.checkVM(vm.ID) == nil {
			clusters = append(clusters, cluster)
		}
	}
	return clusters, err
}
