package plan

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const lockTimeout = 30 * time.Second

// Lock keeps other installers out until the returned file is closed. It locks the
// manifest's folder, which leaves no file behind. It calls waiting if it has to wait.
func (p *Plan) Lock(waiting func(dir string)) (*os.File, error) {
	dir := p.manifestDir.Dir
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, fmt.Errorf("cannot make the manifest's folder: %w", err)
	}
	held, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	deadline := time.Now().Add(lockTimeout)
	for attempt := 0; ; attempt++ {
		err := unix.Flock(int(held.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if err == nil {
			return held, nil
		}
		if !errors.Is(err, unix.EWOULDBLOCK) || time.Now().After(deadline) {
			held.Close()
			return nil, fmt.Errorf("cannot lock %s; is another installer stuck? %w", dir, err)
		}
		if attempt == 0 {
			waiting(dir)
		}
		time.Sleep(20 * time.Millisecond)
	}
}
