package vrouter

import (
	"fmt"
	"net"
	"slices"
	"strings"
)

// noSuchID is a well-formed uuid that no generator makes, for probes.
const noSuchID = "0bad0bad-0bad-0bad-0bad-0bad0bad0bad"

// IsUUID reports whether text is a uuid in the only spelling that the agent's
// routes match: lower case, with dashes.
func IsUUID(text string) bool {
	if len(text) != 36 {
		return false
	}
	for i := range len(text) {
		allowed := "0123456789abcdef"
		if i == 8 || i == 13 || i == 18 || i == 23 {
			allowed = "-"
		}
		if strings.IndexByte(allowed, text[i]) < 0 {
			return false
		}
	}
	return true
}

func checkUUID(field, text string) error {
	if !IsUUID(text) {
		return fmt.Errorf("%s %.80q is not a uuid", field, text)
	}
	return nil
}

// ParseMAC accepts only a MAC that an interface can have.
func ParseMAC(text string) (net.HardwareAddr, error) {
	mac, err := net.ParseMAC(text)
	if err != nil || len(mac) != 6 || mac[0]&1 != 0 || slices.Max(mac) == 0 {
		return nil, fmt.Errorf("mac-address %.80q is not a unicast MAC", text)
	}
	return mac, nil
}
