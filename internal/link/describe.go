package link

import (
	"fmt"
	"strings"
)

// Describe lists the host's links, one to a line.
func Describe() (string, error) {
	links, err := dump(host().LinkList)
	var text strings.Builder
	for _, link := range links {
		a := link.Attrs()
		fmt.Fprintf(&text, "%d %s type=%s state=%s flags=%s mtu=%d mac=%s master=%d alias=%q\n",
			a.Index, a.Name, link.Type(), a.OperState, a.Flags, a.MTU, a.HardwareAddr, a.MasterIndex, a.Alias)
	}
	return text.String(), err
}
