// Command bench times kubectl opencontrail against a stand-in API, in namespaces of its own.
// Its one argument is the binary.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/opencontrail/cni/kubectl/internal/standin"
	"github.com/opencontrail/cni/test/confine"
)

const rounds = 5

func main() {
	if len(os.Args) != 2 {
		confine.Exit(errors.New("usage: bench KUBECTL-OPENCONTRAIL"))
	}
	binary := os.Args[1]
	if !confine.HasOwnNetwork() {
		checkout, err := confine.Checkout()
		if err != nil {
			confine.Exit(err)
		}
		confine.Restart(confine.Access{Read: []string{checkout, binary}})
	}
	confine.Exit(errors.Join(benchStatus(binary), benchFlows(binary)))
}

// cluster is a stand-in with the DaemonSet on each node.
type cluster struct {
	*standin.API
	binary, kubeconfig string
}

func startCluster(binary string, nodes int, run standin.Runner) (*cluster, error) {
	dir, err := os.MkdirTemp("", "") // /tmp is the benchmark's own
	if err != nil {
		return nil, err
	}
	c := &cluster{standin.Start(standin.Options{Run: run}), binary, filepath.Join(dir, "config")}
	_, err = c.Install("kube-system", nodes)
	return c, errors.Join(err, c.WriteKubeconfig(c.kubeconfig, "default"))
}

func (c *cluster) command(args ...string) *exec.Cmd {
	cmd := exec.Command(c.binary, append(args, "--kubeconfig", c.kubeconfig)...)
	cmd.Stderr = os.Stderr
	return cmd
}

// spread is the median and the range.
func spread(format string, values []float64) string {
	sorted := slices.Sorted(slices.Values(values))
	return fmt.Sprintf(format+" ("+format+" to "+format+")", sorted[len(sorted)/2], sorted[0], sorted[len(sorted)-1])
}

// ratios divides each round's value by that of the same round.
func ratios(values, base []float64) []float64 {
	result := make([]float64, len(values))
	for round := range values {
		result[round] = values[round] / base[round]
	}
	return result
}
