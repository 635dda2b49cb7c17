package trace_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/opencontrail/cni/internal/trace"
)

func TestTheReadmeShowsHowARealTraceEnds(t *testing.T) {
	readme, err := os.ReadFile("../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	example := regexp.MustCompile("(?m)^# opencontrail trace (\\S+) (\\S+)\n\\.\\.\\.\n([^`]+)```").FindStringSubmatch(string(readme))
	if example == nil {
		t.Fatal("README.md shows no trace")
	}
	source, destination, shown := example[1], example[2], example[3]

	node := replay(t, "network-policy")
	for _, p := range node.Ports {
		p.Pod = "demo/" + p.Pod // the agent's pages do not have the namespace
	}
	const recordedProbePort = ":64686"
	request := trace.Request{Source: mustParse(t, source+recordedProbePort), Destination: mustParse(t, destination)}
	report, err := trace.Run(t.Context(), node, request)
	if err != nil {
		t.Fatal(err)
	}
	var printed strings.Builder
	report.Print(&printed)
	if !strings.HasSuffix(printed.String(), shown) {
		t.Errorf("README.md shows:\n%s\nbut trace prints:\n%s", shown, &printed)
	}
}
