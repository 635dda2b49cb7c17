// Package calls tells the monitor of the plugin's calls, one datagram for each end or wait.
//
// The socket has an abstract name, so it belongs to the host's network namespace
// and not to a folder: every config reaches it, and a killed monitor leaves nothing.
package calls

import (
	"encoding/json"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/internal/fault"
)

const socket = "@opencontrail-cni/calls"

// Call is how one call ended.
type Call struct {
	Verb      string        `json:"verb"`
	Code      fault.Code    `json:"code"` // 0 for success
	Took      time.Duration `json:"took"`
	Container string        `json:"container,omitempty"`
	Error     string        `json:"error,omitempty"`
}

// Wait is why a call has not ended yet.
type Wait struct {
	Verb      string `json:"verb"`
	Pod       string `json:"pod,omitempty"`
	Container string `json:"container,omitempty"`
	Reason    string `json:"reason"`
}

// message is one datagram. It has either a Call or a Wait.
type message struct {
	*Call
	Wait *Wait `json:"wait,omitempty"`
}

// Report tells how a call ended.
func Report(call Call) {
	call.Error = shorten(call.Error)
	send(message{Call: &call})
}

// ReportWait tells what a call is waiting for.
func ReportWait(wait Wait) {
	wait.Pod, wait.Reason = shorten(wait.Pod), shorten(wait.Reason)
	send(message{Wait: &wait})
}

func shorten(text string) string { return text[:min(len(text), 4<<10)] }

// send never waits. A monitor that is absent, stopped or behind loses the message.
func send(m message) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(fd)
	data, _ := json.Marshal(m) // none of its types can fail
	_ = unix.Sendto(fd, data, 0, &unix.SockaddrUnix{Name: socket})
}

// Listen hands on each report, from a goroutine of its own.
func Listen(ended func(Call), waiting func(Wait)) error {
	conn, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: socket})
	if err != nil {
		return err
	}
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	// An abstract socket has no file mode, so the kernel is asked who sent each datagram.
	_ = raw.Control(func(fd uintptr) { err = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_PASSCRED, 1) })
	go func() {
		data, control := make([]byte, 32<<10), make([]byte, unix.CmsgSpace(unix.SizeofUcred))
		for {
			n, controlSize, _, _, err := conn.ReadMsgUnix(data, control)
			var m message
			switch {
			case err != nil || !fromOurUser(control[:controlSize]) || json.Unmarshal(data[:n], &m) != nil:
			case m.Call != nil:
				ended(*m.Call)
			case m.Wait != nil:
				waiting(*m.Wait)
			}
		}
	}()
	return err
}

func fromOurUser(control []byte) bool {
	messages, _ := unix.ParseSocketControlMessage(control)
	if len(messages) != 1 {
		return false
	}
	sender, err := unix.ParseUnixCredentials(&messages[0])
	return err == nil && int(sender.Uid) == os.Geteuid()
}
