package netconf_test

import (
	"log/slog"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/opencontrail/cni/pkg/netconf"
)

func TestInheritKeepsTheConfigsOwnHeaderAndLog(t *testing.T) {
	const node = `{"cniVersion": "0.3.1", "name": "node", "plugins": [{"type": "opencontrail",
		"contrail": {"mtu": 1400, "log-file": "/var/log/node.log", "log": {"level": "error"}, "theirs": 1}}]}`
	want, err := netconf.Parse([]byte(`{"cniVersion": "1.0.0", "name": "blue", "type": "contrail-k8s-cni",
		"contrail": {"mtu": 1400, "log-file": "/var/log/node.log"}}`))
	if err != nil {
		t.Fatal(err)
	}
	want.Bare, want.LogLevel, want.Unknown = true, slog.LevelDebug, []string{"own"}
	for _, data := range []string{
		`{"cniVersion": "1.0.0", "name": "blue", "type": "contrail-k8s-cni", "log": {"level": "debug"}, "own": 1}`,
		`{"cniVersion": "1.0.0", "name": "blue", "plugins": [{"type": "contrail-k8s-cni", "log": {"level": "debug"}, "own": 1}]}`,
	} {
		got, err := netconf.Inherit([]byte(data), []byte(node))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", data, err, diff)
		}
	}
}
