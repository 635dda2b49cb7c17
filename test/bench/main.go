// Command bench times the plugin against upstream's ptp and static, and against
// any other plugin, as whole processes and interleaved in one run. It runs in
// namespaces of its own, with a simulated agent and the state on a real disk.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"github.com/opencontrail/cni/test/confine"
	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

var (
	peer       = flag.String("peer", "", "another plugin `binary`, which gets the official plugin's config")
	chart      = flag.String("chart", "", "draw the results in this SVG `file`")
	rounds     = flag.Int("rounds", 300, "single ADDs and DELs for each plugin")
	bursts     = flag.Int("bursts", 11, "bursts for each plugin")
	first      = flag.Int("first", 30, "rounds of the time to the first packet")
	late       = flag.Int("late", 30, "pods whose config is late; the peer gets a tenth as many")
	crowd      = flag.Int("crowd", 1000, "pods on the full node")
	tableSize  = flag.Int("flows", 500_000, "flows in the full table")
	noDatapath = flag.Bool("no-datapath", false, "keep the simulator from bridging the links, to see what that costs")
)

const burstSize = 110

func main() {
	flag.Parse()
	if *rounds < 1 || *bursts < 1 || *late < 1 || *crowd < 4 || *tableSize < 10 {
		fmt.Fprintln(os.Stderr, "bench: -rounds, -bursts and -late must be at least 1, -crowd at least 4, and -flows at least 10")
		os.Exit(2)
	}
	checkout, err := testbed.Checkout()
	if err != nil {
		confine.Exit(err)
	}
	disk := filepath.Join(checkout, ".cache", "bench")
	access := confine.Access{Read: []string{*peer}}
	if *chart != "" {
		access.Write = []string{*chart}
	}
	if !confine.HasOwnNetwork() {
		if err := prepareOutputs(disk); err != nil {
			confine.Exit(err)
		}
	}
	testbed.Main(testbed.Options{
		Sim: contrailsim.Options{NoDatapath: *noDatapath}, Instant: true,
		Tools: []string{testbed.PTP, testbed.Static}, Prebuilt: filepath.Join(checkout, "bin"), Disk: disk,
	}, access, run)
}

// prepareOutputs makes what the node may write to: an empty disk, and the chart's file.
func prepareOutputs(disk string) error {
	if *chart != "" {
		if err := confine.Touch(*chart); err != nil {
			return err
		}
	}
	return errors.Join(os.RemoveAll(disk), os.MkdirAll(disk, 0o755))
}

func run(node *testbed.Node) error {
	b, err := newBench(node, *peer)
	if err != nil {
		return err
	}
	var r results
	for _, measure := range []func(*results) error{b.firstPackets, b.singles, b.burst, b.lateConfig, b.memory, b.fullNode, b.flowTables} {
		if err := measure(&r); err != nil {
			return err
		}
	}
	r.print(os.Stdout, b.names())
	if *chart != "" {
		return os.WriteFile(*chart, r.draw(b.names()), 0o644)
	}
	return nil
}
