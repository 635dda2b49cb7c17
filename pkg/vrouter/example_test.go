package vrouter_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/opencontrail/cni/pkg/vrouter"
)

func Example() {
	// On a node, the address would be 127.0.0.1:9091.
	agent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"error": "{ Not Found }"}`, http.StatusNotFound)
	}))
	defer agent.Close()
	client := vrouter.NewClient(agent.Listener.Addr().String())

	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	generation, err := client.Generation(ctx)
	fmt.Println("release:", generation, err)

	switch interfaces, err := client.VMConfig(ctx, "k8s__demo__web-0"); {
	case errors.Is(err, vrouter.ErrNotFound):
		fmt.Println("the agent is up, and the pod has not reached it yet")
	case errors.Is(err, vrouter.ErrUnreachable):
		fmt.Println("the agent is down")
	default:
		fmt.Println(interfaces, err)
	}
	// Output:
	// release: 2008 or later <nil>
	// the agent is up, and the pod has not reached it yet
}
