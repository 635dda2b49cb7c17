package testbed

import (
	"fmt"
	"os"
	"strings"
)

// PeakMemory returns the largest resident size that a running process has had, in MB.
func PeakMemory(pid int) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	_, err = fmt.Sscan(line, &kibibytes)
	return kibibytes * 1024 / 1e6, err
}
