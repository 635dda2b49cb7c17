package runtimeconf

import (
	"bufio"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/opencontrail/cni/internal/nodefs"
)

// inContainer remembers the answers of isInContainer, since the table of mounts of a full node is long.
var inContainer = struct {
	sync.Mutex
	answers map[processID]bool
}{answers: map[processID]bool{}}

type processID struct {
	node    nodefs.Root
	pid     int
	started string
}

// isInContainer reports whether a process provably has another /etc/cni/net.d than the node,
// as one in kind or in Docker in Docker has. A kubelet that runs in a container and serves the
// node has the node's mounted. It goes by the tables of mounts, which take no privilege to read.
func isInContainer(node nodefs.Root, p process) bool {
	inContainer.Lock()
	defer inContainer.Unlock()
	id := processID{node, p.pid, p.started}
	if answer, known := inContainer.answers[id]; known {
		return answer
	}
	root, _ := filepath.EvalSymlinks(filepath.Join("/", string(node)))
	ours := origin("/proc/self/mountinfo", filepath.Join(root, UsualConfDir))
	theirs := origin(procFile(node, p.pid, "mountinfo"), UsualConfDir)
	if ours == "" || theirs == "" {
		return false
	}
	if len(inContainer.answers) > 1024 { // of processes that have long ended
		clear(inContainer.answers)
	}
	inContainer.answers[id] = ours != theirs
	return ours != theirs
}

// origin returns the device that holds a path and the path on that device, or "" if the table does not tell.
func origin(mountinfo, path string) (found string) {
	table, err := os.Open(mountinfo)
	if err != nil {
		return ""
	}
	defer table.Close()
	longest := 0
	lines := bufio.NewScanner(table)
	lines.Buffer(nil, 1<<20) // an overlay's line names all its layers
	for lines.Scan() {
		fields := strings.Fields(lines.Text())
		if len(fields) < 5 {
			continue
		}
		device, source, mountPoint := fields[2], fields[3], fields[4]
		below, covers := strings.CutPrefix(path+"/", strings.TrimSuffix(mountPoint, "/")+"/")
		if covers && len(mountPoint) >= longest {
			longest = len(mountPoint)
			found = device + filepath.Join(source, below)
		}
	}
	if lines.Err() != nil {
		return ""
	}
	return found
}
