//go:build vrouter

package vrouter

import (
	"crypto/tls"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/opencontrail/cni/test/testbed"
)

// The tests read introspect themselves, so that a misreading in the plugin cannot agree with itself.

const introspectAddress = "127.0.0.1:8085"

var (
	introspectScheme = "http"
	// The agent can hang on a connection that is used twice.
	transport = &http.Transport{DisableKeepAlives: true}
	client    = &http.Client{Timeout: 20 * time.Second, Transport: transport}
)

// readIntrospectWith has the tests speak TLS to this node's introspect, or with nil plain HTTP.
func readIntrospectWith(config *tls.Config) {
	transport.TLSClientConfig = config
	introspectScheme = "https"
	if config == nil {
		introspectScheme = "http"
	}
}

// introspect returns the text of each element of this name on a page.
func introspect(page, element string) ([]string, error) {
	reply, err := client.Get(introspectScheme + "://" + introspectAddress + "/" + page)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", page, reply.Status)
	}
	var texts []string
	for decoder := xml.NewDecoder(reply.Body); ; {
		token, err := decoder.Token()
		if start, ok := token.(xml.StartElement); ok && start.Name.Local == element {
			texts = append(texts, "")
			err = decoder.DecodeElement(&texts[len(texts)-1], &start)
		}
		if errors.Is(err, io.EOF) {
			return texts, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", page, err)
		}
	}
}

// connected reports whether the agent says that it has a control node. It has no other connection here.
func connected() bool {
	states, _ := introspect("Snh_SandeshUVECacheReq?x=NodeStatus", "status")
	return slices.Contains(states, "Up")
}

// stateOf returns "Active", or "Inactive" with the reasons, or nothing if the agent has no such interface.
func stateOf(t testing.TB, vmi string) string {
	t.Helper()
	states, err := introspect("Snh_ItfReq?uuid="+vmi, "active")
	testbed.Must(t, err)
	return strings.Join(states, "")
}

func awaitState(t testing.TB, vmi, word string) {
	t.Helper()
	await(t, fmt.Sprintf("introspect says %q of %s", word, vmi), func() bool { return strings.Contains(stateOf(t, vmi), word) })
}

func awaitGone(t testing.TB, vmi string) {
	t.Helper()
	await(t, vmi+" leaves introspect", func() bool { return stateOf(t, vmi) == "" })
}
