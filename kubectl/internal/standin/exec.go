package standin

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubelet "k8s.io/cri-streaming/pkg/streaming/remotecommand"
	"k8s.io/streaming/pkg/httpstream/wsstream"
	"k8s.io/utils/exec"
)

// Process is a program that runs in a container.
type Process struct {
	Node, Container string
	Args            []string
	Stdin           io.Reader
	Stdout, Stderr  io.Writer
	// Hangup cuts the connection, with no exit status. Only a WebSocket's can be cut.
	Hangup func()
}

// Runner runs a process, and returns its exit status. As on a real node, the end of
// its stdin tells it that the client has gone. ctx ends when the stand-in is closed.
type Runner func(ctx context.Context, p Process) int

// Silence has the API server wait for a node's kubelet without end.
func (a *API) Silence(node string) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.silent[node] = true
}

func (a *API) isSilent(node string) bool {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return a.silent[node]
}

func (a *API) exec(w http.ResponseWriter, r *http.Request) {
	if !a.admits(w, r, "create", "pods/exec") {
		return
	}
	pod, found := a.find(w, r, "pods").(*corev1.Pod)
	if !found {
		return
	}
	p := Process{Node: pod.Spec.NodeName, Container: r.FormValue("container"), Args: r.URL.Query()["command"]}
	switch {
	case !slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == p.Container }):
		refuse(w, apierrors.NewBadRequest("container "+p.Container+" is not valid for pod "+pod.Name))
	case a.isSilent(p.Node):
		select {
		case <-r.Context().Done():
		case <-a.closing.Done():
		}
	case wsstream.IsWebSocketRequest(r) && !a.options.OnlySPDY:
		a.serveWebSocket(w, r, p)
	default:
		kubelet.ServeExec(w, r, executor{a, p}, pod.Name, string(pod.UID), p.Container, p.Args,
			&kubelet.Options{Stdin: r.FormValue("stdin") == "true", Stdout: true, Stderr: true}, time.Hour, time.Minute, kubelet.SupportedStreamingProtocols)
	}
}

// serveWebSocket is the API server's part since Kubernetes 1.30.
func (a *API) serveWebSocket(w http.ResponseWriter, r *http.Request, p Process) {
	channels := []wsstream.ChannelType{wsstream.ReadChannel, wsstream.WriteChannel, wsstream.WriteChannel, wsstream.WriteChannel, wsstream.IgnoreChannel}
	connection := wsstream.NewConn(map[string]wsstream.ChannelProtocolConfig{kubelet.StreamProtocolV5Name: {Binary: true, Channels: channels}})
	_, streams, err := connection.Open(w, r)
	if err != nil {
		return
	}
	defer connection.Close()
	p.Stdin = streams[kubelet.StreamStdIn]
	p.Stdout = streams[kubelet.StreamStdOut]
	p.Stderr = streams[kubelet.StreamStdErr]
	p.Hangup = func() { connection.Close() }
	status := metav1.Status{Status: metav1.StatusSuccess}
	if code := a.options.Run(a.closing, p); code != 0 {
		cause := metav1.StatusCause{Type: kubelet.ExitCodeCauseType, Message: strconv.Itoa(code)}
		status = metav1.Status{Status: metav1.StatusFailure, Reason: kubelet.NonZeroExitCodeReason, Details: &metav1.StatusDetails{Causes: []metav1.StatusCause{cause}}}
	}
	_ = json.NewEncoder(streams[kubelet.StreamErr]).Encode(status) // the client may have gone
}

// executor is what the kubelet's code calls.
type executor struct {
	api     *API
	process Process
}

func (e executor) ExecInContainer(_ context.Context, _, _, _ string, _ []string, stdin io.Reader, stdout, stderr io.WriteCloser,
	_ bool, _ <-chan kubelet.TerminalSize, _ time.Duration,
) error {
	e.process.Stdin = stdin
	e.process.Stdout = stdout
	e.process.Stderr = stderr
	if code := e.api.options.Run(e.api.closing, e.process); code != 0 {
		return exec.CodeExitError{Err: errors.New("it failed"), Code: code}
	}
	return nil
}
