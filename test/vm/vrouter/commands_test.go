//go:build vrouter

package vrouter

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/opencontrail/cni/internal/trace"
	"github.com/opencontrail/cni/test/testbed"
)

var runByHand = onEitherNode("runByHand", func(args []string) (string, error) {
	out, err := testbed.Execute(testbed.Command(node.Plugin(), args...))
	return out.Output(), err
})

// byHand runs the plugin as an operator does, and returns all that it prints.
func (m *machine) byHand(t *testing.T, args ...string) string {
	t.Helper()
	out, err := runByHand(m, args)
	testbed.Must(t, err)
	return out
}

// assertTrace wants a trace on this node to end with the cause.
func (m *machine) assertTrace(t *testing.T, want trace.Cause, args ...string) trace.Report {
	t.Helper()
	out := m.byHand(t, append([]string{"trace", "--json"}, args...)...)
	var report trace.Report
	if err := json.Unmarshal([]byte(out), &report); err != nil || report.Cause == "" {
		t.Fatalf("trace %q on %s: %v\n%s", args, m, err, out)
	}
	t.Logf("on %s: opencontrail trace %s\n%s", m, strings.Join(args, " "), printed(report))
	if report.Cause != want {
		t.Errorf("the cause is %q, want %q", report.Cause, want)
	}
	return report
}

func printed(report trace.Report) string {
	var text strings.Builder
	report.Print(&text)
	return text.String()
}

// flowRows is what flows prints on this node, without its padding.
func (m *machine) flowRows(t *testing.T, args ...string) string {
	t.Helper()
	out := m.byHand(t, append([]string{"flows"}, args...)...)
	t.Logf("on %s: opencontrail flows %s\n%s", m, strings.Join(args, " "), out)
	var rows []string
	for line := range strings.Lines(out) {
		rows = append(rows, strings.Join(strings.Fields(line), " "))
	}
	return strings.Join(rows, "\n")
}
