package main

import (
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
		case value != "" && pairs[key] != "" && (key == "IP" || key == "MAC"):
			pairs[key] += "," + value // a second request does not cancel the first
		case value != "":
			pairs[key] = value
		}
	}
	return pairs, err
}

func (a args) pod() contrail.Pod {
	return contrail.Pod{Namespace: a["K8S_POD_NAMESPACE"], Name: a["K8S_POD_NAME"], UID: strings.ToLower(a["K8S_POD_UID"])}
}

// list splits a value at its commas.
func (a args) list(key string) []string {
	if a[key] == "" {
		return nil
	}
	return strings.Split(a[key], ",")
}
