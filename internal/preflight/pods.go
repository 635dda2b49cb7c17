package preflight

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"github.com/opencontrail/cni/internal/confdir"
)

// CheckPods says what a new pod gets now, and whether that can run. ours is the path of our config.
func (n Node) CheckPods(ctx context.Context, ours string) []Finding {
	files, err := confdir.List(n.files(), n.Runtime.ConfDir)
	if err != nil {
		return []Finding{stopsPods(runtimeCheck, err.Error(), "name the runtime's config folder with --conf-dir")}
	}
	if len(files) == 0 {
		return []Finding{stopsPods(runtimeCheck, n.Runtime.ConfDir+" holds no config, so the node stays NotReady",
			Reinstall+", or name the folder with --conf-dir")}
	}
	wanted := confdir.Load(n.files(), ours)
	at := n.pick(ctx, files)
	if at < 0 {
		return []Finding{stopsPods(runtimeCheck,
			fmt.Sprintf("%s wants the network %q, which no config in %s has", n.Runtime, n.Runtime.Network, n.Runtime.ConfDir),
			"install with that --name, or remove cni_default_network")}
	}
	findings := n.checkPicked(ctx, files[at], wanted)
	// A runtime that has passed ours over starts pods, but on another network.
	if i := slices.IndexFunc(files[:at], func(f confdir.File) bool { return isSame(f, wanted) }); i >= 0 {
		if faults := n.checkNetwork(ctx, files[i], usage{}); Err(faults) != nil {
			detail := fmt.Sprintf("%s passes over %s, and gives pods %s", n.Runtime, ours, files[at].Path)
			findings = slices.Concat(faults, []Finding{stopsPods(runtimeCheck, detail, "mend what keeps it from running")})
		}
	}
	extra := files[at+1:]
	for _, file := range extra[:min(len(extra), n.Runtime.ExtraConfigs)] {
		findings = append(findings, n.checkExtra(ctx, file))
	}
	return distinct(slices.Concat(findings, n.checkLoopback(ctx, nil)))
}

// pick returns the index of the config that the runtime gives pods, or -1 if none has the name
// that it wants. Where it can use none, that is the first, whose faults are then the ones to mend.
func (n Node) pick(ctx context.Context, files []confdir.File) int {
	named := func(f confdir.File) bool { return n.Runtime.Network == "" || f.NetworkName() == n.Runtime.Network }
	usable := func(f confdir.File) bool { return named(f) && n.isValid(ctx, f) }
	if n.Runtime.SkipsInvalid {
		if i := slices.IndexFunc(files, usable); i >= 0 {
			return i
		}
	}
	return slices.IndexFunc(files, named)
}

// isValid is libcni's test: the config loads, and its programs speak its version.
func (n Node) isValid(ctx context.Context, file confdir.File) bool {
	loaded, err := n.load(file)
	return err == nil && !slices.ContainsFunc(loaded.programs, func(name string) bool {
		return n.checkProgram(ctx, n.Runtime.BinDirs, name, loaded.cniVersion).StopsPods
	})
}

func (n Node) checkPicked(ctx context.Context, picked, ours confdir.File) []Finding {
	loaded, err := n.load(picked)
	if err != nil {
		return []Finding{unloadable(picked, err)}
	}
	own := n.checkNetwork(ctx, picked, usage{})
	if isSame(picked, ours) {
		return slices.Insert(own, 0, passed(runtimeCheck, "%s picks %s", n.Runtime, picked.Path))
	}
	if multus, isMeta := picked.Multus(); isMeta {
		return slices.Concat(n.checkMultus(ctx, multus, picked.Delegates(), ours), own)
	}
	outranked := Finding{Check: runtimeCheck, Status: Fail,
		Detail: fmt.Sprintf("the runtime picks %s (type %q), not %s", picked.Path, loaded.programs[0], ours.Path),
		Advice: "remove that file, or install ours under a name that sorts before it"}
	if n.Runtime.Network != "" {
		outranked.Advice = "install with that network's --name, or remove cni_default_network"
	}
	if cause, stops := firstStop(own); stops {
		outranked.Detail += ", and it cannot run: " + cause.Detail
		outranked.StopsPods = true
	}
	return []Finding{outranked}
}

// checkExtra is for a config that containerd attaches to each pod after the first.
func (n Node) checkExtra(ctx context.Context, file confdir.File) Finding {
	const advice = "remove that file, or set max_conf_num to 1"
	detail := fmt.Sprintf("%s also gives every pod %s", n.Runtime, file.Path)
	if cause, stops := firstStop(n.checkNetwork(ctx, file, usage{})); stops {
		return stopsPods(runtimeCheck, detail+", which cannot run: "+cause.Detail, advice)
	}
	return warning(runtimeCheck, detail, "if that is not meant, "+advice)
}

// isSame reports whether a config is the other, or a copy of it such as Multus makes.
func isSame(a, b confdir.File) bool {
	var valueA, valueB any
	return a.Path == b.Path ||
		json.Unmarshal(a.Data, &valueA) == nil && json.Unmarshal(b.Data, &valueB) == nil && reflect.DeepEqual(valueA, valueB)
}
