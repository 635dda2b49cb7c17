// Command crio makes the calls that CRI-O makes of ocicni, its CNI layer. Each run
// loads the configs afresh, as a CRI-O that has just started does.
//
//	crio add|check|del|restart CONF_DIR BIN_DIR... <PODS
//
// PODS is a JSON list of ocicni.PodNetwork. It prints each result on a line.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/cri-o/ocicni/pkg/ocicni"
)

func main() {
	if len(os.Args) < 4 {
		log.Fatal("usage: crio add|check|del|restart CONF_DIR BIN_DIR... <PODS")
	}
	if err := run(context.Background(), os.Args[1], os.Args[2], os.Args[3:]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, verb, confDir string, binDirs []string) error {
	var pods []*ocicni.PodNetwork
	if err := json.NewDecoder(os.Stdin).Decode(&pods); err != nil {
		return err
	}
	plugin, err := ocicni.InitCNINoInotify("", confDir, "", binDirs...)
	if err != nil {
		return err
	}
	if verb == "restart" { // CRI-O waits for STATUS, and then lists the pods that it has restored
		return errors.Join(plugin.StatusWithContext(ctx), plugin.GC(ctx, pods))
	}
	for _, pod := range pods {
		var results []ocicni.NetResult
		switch verb {
		case "add":
			results, err = plugin.SetUpPodWithContext(ctx, *pod)
		case "check":
			results, err = plugin.GetPodNetworkStatusWithContext(ctx, *pod)
		case "del":
			err = plugin.TearDownPodWithContext(ctx, *pod)
		default:
			err = fmt.Errorf("there is no verb %q", verb)
		}
		for _, result := range results {
			err = errors.Join(err, json.NewEncoder(os.Stdout).Encode(result.Result))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
