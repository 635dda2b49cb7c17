package port

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/opencontrail/cni/internal/fault"
)

// CheckNotBlind fails if this process is known to be outside the host's network
// namespace, as in a debug container. From there, every link would look gone.
func (n *Node) CheckNotBlind() error {
	if marked, here := n.Store.Host(n.Now.Boot, n.Netns); marked && !here {
		return fault.Advise(errors.New("the pods' host links are in another network namespace than this command"), "run it on the host's network")
	}
	return nil
}

// CheckSeesLinks is the reverse: it fails unless this process is known to be inside.
// Where no ADD has noted the namespace, the proof is that the agent listens in it.
func (n *Node) CheckSeesLinks(ctx context.Context) error {
	if _, here := n.Store.Host(n.Now.Boot, n.Netns); here {
		return nil
	}
	conn, err := (&net.Dialer{Timeout: time.Second}).DialContext(ctx, "tcp", n.Agent.Address())
	if err == nil {
		defer conn.Close()
		if agent := conn.RemoteAddr().(*net.TCPAddr).IP; agent.IsLoopback() || agent.Equal(conn.LocalAddr().(*net.TCPAddr).IP) {
			return nil
		}
	}
	return fault.Advise(fault.New(fault.TryLater, "its link may be in another network namespace, since the agent does not listen in this one"),
		"run this on the host's network, while the agent is up")
}
