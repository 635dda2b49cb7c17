package store

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// Stamp orders calls by when the runtime started them. It uses the kernel's
// record of the fork, which neither the wall clock nor the scheduler can reorder.
type Stamp struct {
	Boot  string `json:"boot"`
	Ticks uint64 `json:"ticks"` // since boot
	PID   int    `json:"pid"`   // orders the calls within one tick
}

// ProcessStamp is the Stamp of this process.
func ProcessStamp() (Stamp, error) {
	boot, bootErr := os.ReadFile("/proc/sys/kernel/random/boot_id")
	stat, statErr := os.ReadFile("/proc/self/stat")
	if err := cmp.Or(bootErr, statErr); err != nil {
		return Stamp{}, err
	}
	// starttime is field 22. Field 2 is the name, in brackets, and may hold spaces.
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(fields) < 20 {
		return Stamp{}, fmt.Errorf("/proc/self/stat has no start time: %q", stat)
	}
	ticks, err := strconv.ParseUint(fields[19], 10, 64)
	return Stamp{strings.TrimSpace(string(boot)), ticks, os.Getpid()}, err
}

// After reports whether s is later than now, a stamp of the current boot.
func (s Stamp) After(now Stamp) bool {
	const forksPerTick = 4096 // a wider gap means that the PIDs have wrapped
	gap := s.PID - now.PID
	if max(gap, -gap) > forksPerTick {
		gap = -gap
	}
	return s.Boot == now.Boot && cmp.Or(cmp.Compare(s.Ticks, now.Ticks), gap) > 0
}
