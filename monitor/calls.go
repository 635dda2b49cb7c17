package main

import (
	"errors"
	"slices"

	"github.com/opencontrail/cni/internal/calls"
)

// verbs bounds that label's values.
var verbs = []string{"ADD", "DEL", "CHECK", "GC", "STATUS"}

// noteCall counts one of the plugin's calls, and logs it if it failed.
func (m *monitor) noteCall(call calls.Call) {
	if !slices.Contains(verbs, call.Verb) {
		return
	}
	m.metrics.calls.WithLabelValues(call.Verb, codeLabel(call.Code)).Inc()
	m.metrics.durations.WithLabelValues(call.Verb).Observe(call.Took.Seconds())
	switch {
	case call.Verb == "STATUS" && call.Code == 0:
		m.complain("STATUS", nil)
	case call.Verb == "STATUS": // a runtime sends it every few seconds
		m.complain("STATUS", errors.New(call.Error))
	case call.Code != 0:
		m.log.Error("a call failed", "verb", call.Verb, "code", call.Code, "container", call.Container, "error", call.Error, "took", call.Took)
	}
}

func (m *monitor) noteWait(wait calls.Wait) {
	m.log.Info("a call is waiting", "verb", wait.Verb, "pod", wait.Pod, "container", wait.Container, "reason", wait.Reason)
}
