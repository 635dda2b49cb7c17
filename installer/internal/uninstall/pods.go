package uninstall

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/opencontrail/cni/installer/internal/disk"
	"github.com/opencontrail/cni/installer/internal/node"
	"github.com/opencontrail/cni/internal/store"
)

const maxNamed = 5

// The kubelet keeps a folder of logs for each pod, named NAMESPACE_NAME_UID.
// A static pod's UID is a hash of its manifest, with none of a uuid's dashes.
const podLogsDir = "/var/log/pods"

var staticPodLogs = regexp.MustCompile(`^([^_]+)_([^_]+)_[0-9a-f]{32}$`)

// adviseOn says how to get these pods, each a namespace/name or a container's name, off the node.
func adviseOn(n *node.Node, pods []string) string {
	if len(pods) == 0 {
		return "drain the node first"
	}
	slices.Sort(pods)
	staticPods := findStaticPods(n)
	var containers, static, ordinary, advice []string
	for _, pod := range slices.Compact(pods) {
		switch {
		case !store.InKubernetes(pod):
			containers = append(containers, pod)
		case slices.Contains(staticPods, pod):
			static = append(static, pod)
		default:
			ordinary = append(ordinary, pod)
		}
	}
	if len(containers) > 0 {
		advice = append(advice, "stop the containers "+listSome(containers))
	}
	if len(ordinary) > 0 {
		advice = append(advice, "drain this node to remove "+listSome(ordinary)+", and if a DaemonSet runs one of them, delete or reschedule that one yourself")
	}
	if len(static) > 0 {
		advice = append(advice, "no drain removes a static pod, so take the manifest of "+listSome(static)+" out of the kubelet's staticPodPath")
	}
	return strings.Join(advice, "; ")
}

func findStaticPods(n *node.Node) (pods []string) {
	dir, err := n.Reach(podLogsDir)
	if err != nil {
		return nil
	}
	entries, _ := disk.ReadDir(dir) // the pods are named all the same
	for _, entry := range entries {
		if match := staticPodLogs.FindStringSubmatch(entry.Name()); match != nil {
			pods = append(pods, match[1]+"/"+match[2])
		}
	}
	return pods
}

// listSome quotes the names, which came from the runtime.
func listSome(pods []string) string {
	var quoted []string
	for _, pod := range pods[:min(len(pods), maxNamed)] {
		quoted = append(quoted, strconv.Quote(pod))
	}
	if len(pods) > maxNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), len(pods)-maxNamed)
	}
	return strings.Join(quoted, ", ")
}
