package config

import (
	"testing"

	"github.com/opencontrail/cni/internal/netconf"
)

func TestEveryKeyIsCompared(t *testing.T) {
	compared := valuesOf(new(netconf.Config))
	for _, key := range netconf.Keys() {
		if _, ok := compared[key.Name]; !ok {
			t.Errorf("valuesOf lacks %s", key.Name)
		}
	}
}
