package logfile

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

// Each Open has its own descriptor, so goroutines contend just as processes do.
func TestManyWritersRotateOnceAndLoseNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "opencontrail.log")
	for _, suffix := range []string{"", ".1", ".2", ".3"} {
		if err := os.WriteFile(path+suffix, []byte("was"+suffix+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Truncate(path, MaxSize); err != nil {
		t.Fatal(err)
	}
	const writers = 100
	var group sync.WaitGroup
	for i := range writers {
		group.Go(func() { Open(path, slog.LevelInfo).Info("step", "writer", i) })
	}
	group.Wait()

	for deadline := time.Now().Add(20 * time.Second); written(path) < writers && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond) // on a busy machine, a writer may have stopped waiting for its line
	}

	read := func(suffix string) string {
		data, _ := os.ReadFile(path + suffix)
		return string(data)
	}
	if !strings.HasPrefix(read(".1"), "was\n") || read(".2") != "was.1\n" || read(".3") != "was.2\n" || read(".4") != "" {
		t.Errorf("the backups did not move by exactly one: %.10q %q %q", read(".1"), read(".2"), read(".3"))
	}
	lines := read("") + read(".1")[MaxSize:]
	for i := range writers {
		if strings.Count(lines, fmt.Sprintf("msg=step writer=%d\n", i)) != 1 {
			t.Errorf("the line of writer %d is lost or torn", i)
		}
	}
}

func written(path string) int {
	current, _ := os.ReadFile(path)
	rotated, _ := os.ReadFile(path + ".1")
	return bytes.Count(current, []byte("msg=step")) + bytes.Count(rotated, []byte("msg=step"))
}
