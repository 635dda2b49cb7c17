package main

import (
	"slices"
	"testing"

	"github.com/opencontrail/cni/internal/netconf"
)

type schema struct{ Properties map[string]schema }

// keys are spelled as netconf spells them: "vrouter.port".
func (s schema) keys(prefix string) (keys []string) {
	for name, member := range s.Properties {
		if member.Properties == nil {
			keys = append(keys, prefix+name)
		}
		keys = append(keys, member.keys(prefix+name+".")...)
	}
	return keys
}

var officialKeys = []string{
	"vrouter-ip", "vrouter-port", "config-dir", "log-dir", "log-file", "log-level", "meta-plugin", "poll-timeout", "poll-retries",
	"mode", "network-name", "mesos-ip", "mesos-port",
}

// test/e2e/manifests follows each of the schema's keys through Helm into the config.
func TestChartTakesEveryConfigKey(t *testing.T) {
	var want []string
	for _, key := range netconf.Keys() {
		want = append(want, key.Name)
	}
	want = append(want, officialKeys...)
	got := decode[schema](t, source(t, "deploy/helm/opencontrail-cni/values.schema.json")).Properties["config"].keys("")
	slices.Sort(want)
	slices.Sort(got)
	same(t, want, got)
}
