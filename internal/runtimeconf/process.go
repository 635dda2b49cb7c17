package runtimeconf

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/opencontrail/cni/internal/nodefs"
)

// process is a program that runs on the node or, with no pid, one as its files would start it.
type process struct {
	pid, parent int
	started     string // tells it from an earlier process with that pid
	name        string
	args        []string
	ofK3s       bool   // k3s has started it
	source      string // the file that args are from, if it does not run
}

// nodeProcesses lists the node's own kubelets and runtimes. Of any other process it reads only the name.
func nodeProcesses(node nodefs.Root) (found []process) {
	entries, _ := node.ReadDir("/proc") // where none can be seen, the files decide
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || !slices.Contains([]string{"kubelet", "containerd", "crio", "cri-dockerd"}, processName(node, pid)) {
			continue
		}
		p, err := readProcess(node, pid)
		if err != nil || isInContainer(node, p) {
			continue
		}
		// One that has ended meanwhile had no mounts to show that it was in a container.
		if _, err := readProcess(node, pid); err == nil {
			found = append(found, p)
		}
	}
	return found
}

func procFile(node nodefs.Root, pid int, name string) string {
	return filepath.Join("/", string(node), "proc", strconv.Itoa(pid), name)
}

func processName(node nodefs.Root, pid int) string {
	name, _ := os.ReadFile(procFile(node, pid, "comm"))
	return strings.TrimSpace(string(name))
}

func readProcess(node nodefs.Root, pid int) (process, error) {
	line, err := os.ReadFile(procFile(node, pid, "cmdline"))
	if err != nil {
		return process{}, err
	}
	if len(line) == 0 {
		return process{}, fmt.Errorf("process %d has ended", pid)
	}
	p := process{pid: pid, name: processName(node, pid)}
	p.args = strings.Split(strings.TrimSuffix(string(line), "\x00"), "\x00")[1:]

	// The fields are counted from the end of the name, which may hold spaces.
	const parentField, startField = 1, 19
	stat, _ := os.ReadFile(procFile(node, pid, "stat"))
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) > startField {
		p.parent, _ = strconv.Atoi(fields[parentField])
		p.started = fields[startField]
		p.ofK3s = strings.HasPrefix(processName(node, p.parent), "k3s")
	}
	return p, nil
}

// flags returns every value that the process was given for a flag, under any of its names.
func (p process) flags(names ...string) (values []string) {
	for i, arg := range p.args {
		name, value, joined := strings.Cut(arg, "=")
		switch {
		case !strings.HasPrefix(name, "-") || !slices.Contains(names, strings.TrimLeft(name, "-")):
		case joined:
			values = append(values, value)
		case i+1 < len(p.args):
			values = append(values, p.args[i+1])
		}
	}
	return values
}

// flag returns the last value of a flag, or "".
func (p process) flag(names ...string) string { return p.flagOr("", names...) }

// flagOr is flag with a default. An empty value replaces that too.
func (p process) flagOr(unset string, names ...string) string {
	values := p.flags(names...)
	if len(values) == 0 {
		return unset
	}
	return values[len(values)-1]
}
