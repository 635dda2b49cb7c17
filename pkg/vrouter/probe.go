package vrouter

import (
	"context"
	"errors"
	"fmt"
	"net/url"
)

// Probe has the agent send one TCP or UDP packet as if from a port, so that vRouter sets up
// the key's flow. The packet has a wrong checksum. Unless it crosses the fabric with no tunnel,
// vRouter gives it to the receiver's agent in place of the pod. Another node's own stack does
// get it, and may reset it.
//
// It returns when the receiver's agent answers, which it often does not even on a clear path.
// So watch for the flow, and end the context once that is there.
func (i *Introspect) Probe(ctx context.Context, instance string, key FlowKey) error {
	// The agent frees its probe twice if the answer and the timeout come together, as after
	// a stall (read from its source). So the timeout, in tenths of a second, is far beyond any stall.
	page := fmt.Sprintf("/Snh_PingReq?source_ip=%s&source_port=%d&dest_ip=%s&dest_port=%d&protocol=%d&vrf_name=%s&packet_size=100&count=1&interval=600",
		inQuery(key.Source.Addr()), key.Source.Port(), inQuery(key.Destination.Addr()), key.Destination.Port(), key.Protocol, url.QueryEscape(instance))
	body, err := i.get(ctx, page)
	if err != nil {
		return err
	}
	if refusals, _ := decodePage[string](body, "PingErrResp", "error_response"); len(refusals) > 0 {
		return i.fail(page, ErrRefused, errors.New(refusals[0]))
	}
	return nil
}
