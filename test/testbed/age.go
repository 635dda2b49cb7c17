package testbed

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

// AgeLastPass makes it a minute since the last gc pass, so that the next ADD or DEL runs one.
func (n *Node) AgeLastPass(t testing.TB) {
	t.Helper()
	if SetAge(t, PassMarks, 61*time.Second) == 0 {
		t.Fatal("no gc pass has left its mark")
	}
}

// SetAge gives the files that match a pattern an age, and counts them.
func SetAge(t testing.TB, pattern string, age time.Duration) int {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	Must(t, err)
	for _, path := range paths {
		Must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-age)))
	}
	return len(paths)
}
