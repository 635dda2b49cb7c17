package podprobe

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"syscall"
	"time"

	"github.com/opencontrail/cni/internal/podprobe/protocol"
)

// longestAnswer is more than serve ever sends: a pod's name, or a receipt that holds one.
const longestAnswer = 512

// connect makes one connection. Whether to try again is the caller's to say, since some checks are about the first.
func connect(ctx context.Context, to netip.AddrPort, name string) protocol.Result {
	dialer := net.Dialer{Timeout: answerWait}
	conn, err := dialer.DialContext(ctx, "tcp", to.String())
	if err != nil {
		return explainDial(to, err)
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(answerWait)); err != nil {
		return failed("%v", err)
	}
	answer, err := io.ReadAll(io.LimitReader(conn, longestAnswer))
	switch {
	case err != nil:
		return failed("%s took the connection, but did not answer as %s: %v", to, name, err)
	case string(answer) != name:
		return failed("%s answered %q, and so is not %s", to, answer, name)
	}
	return passed("%s answers at %s", name, to)
}

// explainDial says "blocked" only if the network has stopped the connection. A fault of the probe's own is "failed".
func explainDial(to netip.AddrPort, err error) protocol.Result {
	if netErr, ok := errors.AsType[net.Error](err); ok && netErr.Timeout() {
		return blocked("no answer from %s in %v", to, answerWait)
	}
	for _, errno := range []syscall.Errno{syscall.ECONNREFUSED, syscall.EHOSTUNREACH, syscall.ENETUNREACH} {
		if errors.Is(err, errno) {
			return blocked("%s: %v", to, errno)
		}
	}
	return failed("%v", err)
}
