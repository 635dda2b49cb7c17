//go:build vrouter

package vrouter

import (
	"net/netip"
	"strings"
	"testing"
	"time"
)

// tcpClient is where a connection starts: a pod, or with no container ID the node itself.
type tcpClient struct {
	name        string
	node        *machine
	containerID string
}

func (p placedPod) asClient() tcpClient { return tcpClient{p.String(), p.node, p.containerID} }
func (m *machine) asClient() tcpClient  { return tcpClient{name: m.name, node: m} }

// whoAnswers returns the name of the pod that a connection leads to.
func (c tcpClient) whoAnswers(t *testing.T, to netip.AddrPort) string {
	t.Helper()
	got, err := echoTCP(c.node, probe{ContainerID: c.containerID, To: to, Bytes: 4000, Within: replyWithin})
	if err != nil {
		t.Errorf("from %s: %v", c.name, err)
	}
	return got.Server
}

// assertFails wants a connection to end with this error, such as a timeout or a refusal.
func (c tcpClient) assertFails(t *testing.T, to netip.AddrPort, want string) {
	t.Helper()
	_, err := echoTCP(c.node, probe{ContainerID: c.containerID, To: to, Bytes: 1, Within: 2 * time.Second})
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("from %s to %s: want the error %q, got %v", c.name, to, want, err)
	}
}
