// Package integration runs the real binaries against the real kernel and the
// simulator, each test on a throwaway node. A file's name starts with its topic:
//
//   - verbs: ADD, DEL, CHECK and VERSION as a runtime sees them.
//   - reliability: the promises of docs/reliability.md.
//   - networks: several networks for a pod, meta-plugins, IPv6 and chaining.
//   - hostports: the real portmap, with iptables and with nftables.
//   - standalone: the source that makes its objects itself, and a secured config API.
//   - official: replacing the official plugin on a node that runs pods.
//   - install: what the installer asks of Contrail before it replaces a config.
//   - upgrade: a released binary attaches pods, and today's carries on with them.
//   - commands: the commands that an operator runs by hand.
//   - monitor: the monitor, with no capabilities, beside the plugin.
//   - netavark: the plugin as podman and netavark run it, on a node with no CNI config.
//   - names: a container's name, in the virtual DNS and in the commands.
//   - unaided: what the plugin finds out for itself, so that no key has to be set.
//   - sandboxes: pods and kernels that are unlike the usual ones.
//   - model: a random sequence of calls and accidents, compared with a model.
//   - helpers: what several topics use, by job.
//
// The folder callers has the programs that call the plugin in these tests.
package integration

import (
	"flag"
	"log"
	"runtime"
	"strconv"
	"testing"
)

// minParallel is the least default for -parallel. Go's default is the number of
// processors, but these tests spend most of their time waiting.
const minParallel = 6

func TestMain(m *testing.M) {
	// The command line is parsed later, so it overrides this.
	if err := flag.Set("test.parallel", strconv.Itoa(max(minParallel, runtime.GOMAXPROCS(0)))); err != nil {
		log.Fatal(err)
	}
	m.Run()
}
