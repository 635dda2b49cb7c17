package command

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/netip"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/internal/flows"
	"github.com/opencontrail/cni/kubectl/internal/cluster"
)

// namesLifetime is how long the names of addresses are trusted. A new pod may take an old one's address.
const namesLifetime = 30 * time.Second

// errReaderGone is how a command ends whose output went to a program such as head. It is no failure.
var errReaderGone = errors.New("the pipe is closed")

// flowOutput puts the nodes' streams together, line by line.
type flowOutput struct {
	session *session
	cluster *cluster.Cluster

	mutex       sync.Mutex
	printer     flows.Printer
	names       map[netip.Addr]string
	namesExpire time.Time
}

func (o *flowOutput) print(ctx context.Context, flow flows.Flow) error {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if time.Now().After(o.namesExpire) {
		o.readNames(ctx)
	}
	// The node knows its own pods best.
	flow.Source.Name = cmp.Or(flow.Source.Name, o.names[flow.Source.Address])
	flow.Destination.Name = cmp.Or(flow.Destination.Name, o.names[flow.Destination.Address])
	switch err := o.printer.Print(flow); {
	case errors.Is(err, syscall.EPIPE):
		return outputError{errReaderGone}
	case err != nil:
		return outputError{err}
	}
	return nil
}

func (o *flowOutput) readNames(ctx context.Context) {
	start := time.Now()
	names, err := o.cluster.NamesByAddress(ctx, o.cluster.Namespace)
	if err != nil && ctx.Err() == nil {
		o.session.note("some addresses will have no name: %v", err)
	}
	o.names = names
	// A cluster so large that listing it is slow is listed less often.
	o.namesExpire = time.Now().Add(max(namesLifetime, 10*time.Since(start)))
}

func (o *flowOutput) note(node cluster.Node, text string) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.session.note("node %s: %s", node.Name, text)
}

// readerHasGone reports, without writing to it, whether out is a pipe that nobody reads.
func readerHasGone(out io.Writer) bool {
	file, isFile := out.(*os.File)
	if !isFile {
		return false
	}
	polled := []unix.PollFd{{Fd: int32(file.Fd()), Events: unix.POLLOUT}}
	_, err := unix.Poll(polled, 0)
	return err == nil && polled[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
}
