package main

import (
	"cmp"
	"strings"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
)

// args are the pairs of CNI_ARGS.
type args map[string]string

// parseArgs accepts what runtimes really send and the CNI library refuses:
// unknown and repeated keys, "=" in a value, and a trailing ";". With an
// error it still returns the pairs that it could read.
func parseArgs(text string) (args, error) {
	pairs := args{}
	var err error
	for pair := range strings.SplitSeq(text, ";") {
		key, value, ok := strings.Cut(pair, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		switch {
		case !ok && key != "":
			err = fault.New(fault.BadEnvironment, "CNI_ARGS: %.80q is not KEY=VALUE", pair)
		case value != "" && pairs[key] != "" && (key == "IP" || key == "MAC" || key == "FLOATING_IP"):
			pairs[key] += "," + value // a second request does not cancel the first
		case value != "":
			pairs[key] = value
		}
	}
	return pairs, err
}

// pod also names a container outside Kubernetes. podman 4 puts its name in K8S_POD_NAME, and sends no namespace.
func (a args) pod() contrail.Pod {
	pod := contrail.Pod{Namespace: a["K8S_POD_NAMESPACE"], Name: a["K8S_POD_NAME"], UID: strings.ToLower(a["K8S_POD_UID"])}
	if !pod.InKubernetes() {
		// A slash would make it look like a pod's. The ID of a periodic Nomad job has one.
		pod.Name = strings.ReplaceAll(cmp.Or(pod.Name, a.nomadName()), "/", "-")
	}
	return pod
}

// nomadName is GROUP.JOB, and outside the default namespace GROUP.JOB.NAMESPACE. Nomad sends no name of the allocation's own.
func (a args) nomadName() string {
	group, job, namespace := a["NOMAD_GROUP_NAME"], a["NOMAD_JOB_ID"], a["NOMAD_NAMESPACE"]
	switch {
	case group == "" || job == "":
		return ""
	case namespace == "" || namespace == "default":
		return group + "." + job
	}
	return group + "." + job + "." + namespace
}

// list splits a value at its commas.
func (a args) list(key string) []string {
	if a[key] == "" {
		return nil
	}
	return strings.Split(a[key], ",")
}
