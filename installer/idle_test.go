package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// bytesRead counts what the process and the programs that it has run have read.
func bytesRead(t *testing.T, p *process) (count int) {
	t.Helper()
	if _, err := fmt.Sscanf(source(t, fmt.Sprintf("/proc/%d/io", p.Process.Pid)), "rchar: %d", &count); err != nil {
		t.Fatal(err)
	}
	return count
}

func TestIdleWatchReadsAlmostNothing(t *testing.T) {
	const passes, limit = 10, 64 << 10
	n, pod := newNode(t), newNode(t)
	watcher := n.start("install", "--watch", "--interval=20ms", "--status-file="+pod.path("status"))
	n.awaitOutput(watcher, "watching")

	// A file that has only just been written is read again for a second or two.
	n.await("passes that read almost nothing", func() bool {
		before := bytesRead(t, watcher)
		for range passes {
			last := pod.read("status")
			n.await("a pass", func() bool { return pod.read("status") != last })
		}
		each := (bytesRead(t, watcher) - before) / passes
		t.Logf("%d bytes a pass", each)
		return each < limit
	})

	// It still notices damage that leaves the size and the time of modification as they were.
	info, err := os.Stat(n.path(officialPath))
	n.must(err)
	n.must(os.WriteFile(n.path(officialPath), []byte(strings.Replace(ourPlugin, "v9.8.7", "v9.8.6", 1)), 0o755))
	n.must(os.Chtimes(n.path(officialPath), info.ModTime(), info.ModTime()))
	n.await("the repair", func() bool { return n.read(officialPath) == ourPlugin })
}
