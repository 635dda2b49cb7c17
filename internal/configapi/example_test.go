package configapi_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/opencontrail/cni/internal/configapi"
)

func Example() {
	// In a cluster, the address would be the controller's, with port 8082.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"uuid": "0d9a77c2-41f3-4b08-a6c5-7e8f90a1b2c3"}`)
	}))
	defer server.Close()
	client, err := configapi.NewClient(configapi.Options{Addresses: []string{server.Listener.Addr().String()}})
	if err != nil {
		fmt.Println(err)
		return
	}

	network, err := client.Resolve(context.Background(), configapi.KindNetwork, []string{"default-domain", "demo", "blue"})
	switch {
	case errors.Is(err, configapi.ErrNotFound):
		fmt.Println("there is no such network")
	case err != nil:
		fmt.Println(err)
	default:
		fmt.Println(network.UUID)
	}
	// Output: 0d9a77c2-41f3-4b08-a6c5-7e8f90a1b2c3
}
