package cluster

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/streaming/pkg/httpstream"
)

// Exec runs a program in a container, as kubectl exec does. stdin may be nil. If the program
// fails, the error is a k8s.io/client-go/util/exec.ExitError.
//
// It returns as soon as ctx ends or a writer fails, with that cause, and writes nothing after
// it has returned. The writers are not called at the same time.
func (c *Cluster) Exec(ctx context.Context, namespace, pod, container string, argv []string, stdin io.Reader, stdout, stderr io.Writer) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	upgraded := &upgrade{}
	options := &corev1.PodExecOptions{Container: container, Command: argv, Stdin: stdin != nil, Stdout: true, Stderr: true}
	executor, err := c.executor(namespace, pod, options, upgraded)
	if err != nil {
		return err
	}
	gate := &gate{fail: cancel, afterWrite: upgraded.liftReadDeadline}
	defer gate.shut()
	ended := make(chan error, 1)
	go func() { // client-go does not heed ctx while it waits for the upgrade's reply
		ended <- executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdin: stdin, Stdout: gated{gate, stdout}, Stderr: gated{gate, stderr}})
	}()
	select {
	case err = <-ended:
	case <-ctx.Done():
	}
	if deadline, has := ctx.Deadline(); has && time.Now().After(deadline) {
		<-ctx.Done() // the connection has that deadline too, and may have met it first
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if upgraded.forbidden {
		return fmt.Errorf("%w to create pods/exec in namespace %s (%w)", ErrForbidden, namespace, err)
	}
	return err
}

// executor tries a WebSocket, and then SPDY, which is all that Kubernetes has before 1.30.
func (c *Cluster) executor(namespace, pod string, options *corev1.PodExecOptions, upgraded *upgrade) (remotecommand.Executor, error) {
	config := rest.CopyConfig(c.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return upgradeWatcher{next, upgraded} })
	url := c.Core.RESTClient().Post().Namespace(namespace).Resource("pods").Name(pod).SubResource("exec").
		VersionedParams(options, scheme.ParameterCodec).Timeout(0).URL()
	overWebSocket, err := remotecommand.NewWebSocketExecutor(config, http.MethodGet, url.String())
	if err != nil {
		return nil, err
	}
	overSPDY, err := remotecommand.NewSPDYExecutor(config, http.MethodPost, url)
	if err != nil {
		return nil, err
	}
	return remotecommand.NewFallbackExecutor(overWebSocket, overSPDY, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
}
