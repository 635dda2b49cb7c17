// Package protocol is what kubectl opencontrail test has to know of the probes that it runs in pods.
// Unlike the probes, it builds for any system.
package protocol

import "net/netip"

// Port is where a pod that serves listens, for TCP and UDP.
const Port = 8080

// Outcome is how a probe ended.
type Outcome string

// The outcomes.
const (
	Passed  Outcome = "passed"
	Blocked Outcome = "blocked" // no connection came about: it was refused, or had no route or no answer
	Failed  Outcome = "failed"  // in any other way
)

// Result is what a probe prints with --json.
type Result struct {
	Outcome Outcome `json:"outcome"`
	Detail  string  `json:"detail"`
	// NameServer is the one that a lookup asked first.
	NameServer netip.AddrPort `json:"nameServer,omitzero"`
}
