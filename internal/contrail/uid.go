package contrail

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/opencontrail/cni/pkg/vrouter"
)

const (
	uidLabel       = "io.kubernetes.pod.uid"
	dockerTimeout  = 2 * time.Second
	maxDockerReply = 1 << 20
)

// virtletInterface is what Virtlet names a pod's link.
const virtletInterface = "virtlet-eth0"

// withUID fills in the UID that dockershim, Genie and Virtlet do not send. An error
// says why the UID is still missing; a lookup by name can do without.
func (c *Contrail) withUID(ctx context.Context, request Request, generation vrouter.Generation) (Pod, error) {
	pod := request.Pod
	if pod.UID != "" || request.Key.ContainerID == "" {
		return pod, nil
	}
	needed := c.NeedsUID(generation)
	// Virtlet's container ID is the UID. Behind a meta-plugin, the interface's name does not
	// show that the runtime is Virtlet. So where the UID is needed, any ID in the form of a
	// uuid is tried. If that guess is wrong, it only finds no pod.
	if id := strings.ToLower(request.Key.ContainerID); vrouter.IsUUID(id) && (needed || request.Key.IfName == virtletInterface) {
		pod.UID = id
		return pod, nil
	}
	if !needed {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, dockerTimeout)
		defer cancel()
	}
	var err error
	pod.UID, err = uidFromDocker(ctx, c.Config.DockerSocket, request.Key.ContainerID)
	c.Log.Debug("asked Docker for the pod UID", "uid", pod.UID, "error", err)
	return pod, err
}

func uidFromDocker(ctx context.Context, socket, containerID string) (string, error) {
	transport := &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		},
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://docker/containers/"+url.PathEscape(containerID)+"/json", nil)
	if err != nil {
		return "", err
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("it answered with status %d", response.StatusCode)
	}
	var container struct {
		Config struct{ Labels map[string]string }
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxDockerReply)).Decode(&container); err != nil {
		return "", err
	}
	if uid := container.Config.Labels[uidLabel]; uid != "" {
		return uid, nil
	}
	return "", errors.New("the container has no label " + uidLabel)
}
