package logfile

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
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
		group.Go(func() {
			log, flush := Open(path, slog.LevelInfo)
			log.Info("step", "writer", i)
			flush()
		})
	}
	group.Wait()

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

func TestLateLinesAreAllWrittenInOrder(t *testing.T) {
	var got, want strings.Builder
	stalled := make(chan struct{})
	w := newWriter(func() io.Writer {
		<-stalled
		return &got
	})
	for i := range 1000 {
		fmt.Fprintln(io.MultiWriter(w, &want), "line", i)
	}
	close(stalled)
	w.flush()
	if got.String() != want.String() {
		t.Errorf("%d lines of 1000 were written, or they are out of order", strings.Count(got.String(), "\n"))
	}
}
