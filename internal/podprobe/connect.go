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

// longestAnswer is more than any pod's name with its receipt.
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

// explainDial calls only that "blocked" which the network has done, and not a fault of the prober's own.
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
