package netconf_test

import (
	"errors"
	"log/slog"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/opencontrail/cni/internal/netconf"
)

func TestInheritKeepsTheConfigsOwnHeaderAndLog(t *testing.T) {
	const node = `{"cniVersion": "0.3.1", "name": "node", "plugins": [{"type": "opencontrail",
		"contrail": {"mtu": 1400, "log-file": "/var/log/node.log", "log": {"level": "error"}, "theirs": 1}}]}`
	want, err := netconf.ParseLeniently([]byte(`{"cniVersion": "1.0.0", "name": "blue", "type": "contrail-k8s-cni",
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

// A new key fails this test until somebody has decided whose it is.
func TestEachKeyIsTheNodesOrTheDefinitions(t *testing.T) {
	definitions := map[string]string{
		"apiserver.default-domain": "other", "timeout": "5s", "gateway-wait": "off", "cluster-name": "prod", "mtu": "1400",
		"lookup": "agent", "network": "a:b:d", "project": "a:c", "security-groups": "web", "interfaces": "one", "log.level": "warn",
	}
	nodes := map[string]string{
		"vrouter.cert-file": "/srv/node.crt", "vrouter.key-file": "/srv/node.key",
		"vrouter.ip": "192.0.2.1", "vrouter.port": "1", "vrouter.introspect": "2",
		"apiserver.address": "192.0.2.1", "apiserver.port": "1", "apiserver.tls": "true",
		"apiserver.ca-file": "/x", "apiserver.credentials-file": "/x",
		"dir": "/x", "state-dir": "/x", "docker-socket": "/x", "log.dir": "/x", "vif-type": "macvlan", "parent-interface": "x",
	}
	node := withContrail(`"apiserver": {"address": "192.0.2.10"}`)
	for _, key := range netconf.Keys() {
		value, isNodes := nodes[key.Name]
		if !isNodes {
			value = definitions[key.Name]
		}
		members := `"` + key.Name + `": "` + value + `"`
		if slices.Contains([]string{"project", "security-groups"}, key.Name) {
			members += `, "network": "a:b:c"`
		}
		_, err := netconf.Inherit(withContrail(members), node)
		switch {
		case value == "":
			t.Errorf("%s is in neither list", key.Name)
		case isNodes && !errors.Is(err, netconf.ErrNodeKey), !isNodes && err != nil:
			t.Errorf("%s: got the error %v", key.Name, err)
		}
	}
}
