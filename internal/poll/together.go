package poll

import (
	"sync"

	"github.com/opencontrail/cni/internal/fault"
)

// Together runs steps that each wait for something else: the kernel, the disk or a server.
// The first stays on the caller's stack, so it should be the one that speaks netlink,
// which takes 64 KiB of it.
func Together(steps ...func() error) error {
	errs := make([]error, len(steps))
	var group sync.WaitGroup
	for i, step := range steps[1:] {
		group.Go(func() { errs[1+i] = step() })
	}
	errs[0] = steps[0]()
	group.Wait()
	return fault.Join(errs...)
}

// Background starts work that is needed later, and returns a function that waits for its result.
func Background[T any](work func() (T, error)) func() (T, error) {
	result := sync.OnceValues(work)
	go func() { _, _ = result() }()
	return result
}
