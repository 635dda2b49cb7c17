package netconf_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/opencontrail/cni/internal/netconf"
)

func withContrail(members string) []byte {
	return []byte(`{"cniVersion": "1.0.0", "name": "n", "type": "opencontrail", "contrail": {` + members + `}}`)
}

func defaults() netconf.Config {
	return netconf.Config{
		CNIVersion: "1.0.0", Name: "n", Type: "opencontrail",
		VRouter:   netconf.VRouter{IP: "127.0.0.1", Port: 9091},
		APIServer: netconf.APIServer{Port: 8082, DefaultDomain: "default-domain"},
		Dir:       "/var/lib/contrail/ports", OfficialDir: "/var/lib/contrail/ports/vm", StateDir: "/var/lib/contrail/cni",
		Introspect: "127.0.0.1:8085", GatewayWait: netconf.UntilAnswered,
		CertFile: "/etc/contrail/ssl/certs/server.pem", KeyFile: "/etc/contrail/ssl/private/server-privkey.pem",
		Timeout: time.Minute, DockerSocket: "/var/run/docker.sock",
		Lookup: "auto", Interfaces: "auto", VIFType: "veth", ParentInterface: "eth0",
		LogFile: "/var/log/contrail/cni/opencontrail.log", LogLevel: slog.LevelInfo,
	}
}

func sample(t testing.TB, name string) []byte {
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestParse(t *testing.T) {
	type config = netconf.Config
	nested := func(c *config) {
		c.CNIVersion, c.Name, c.LogLevel = "0.2.0", "opencontrail", slog.LevelDebug
		c.APIServer.Addresses = []string{"192.0.2.10:8082"}
	}
	notepad := "\ufeff" + strings.ReplaceAll(string(sample(t, "11-opencontrail.conf")), "\n", "\r\n")
	for name, test := range map[string]struct {
		data   []byte
		change func(*config)
	}{
		"defaults":         {withContrail(""), func(*config) {}},
		"no pause":         {withContrail(`"poll-timeout": 0, "poll-retries": 15`), func(*config) {}},
		"no retries":       {withContrail(`"poll-timeout": 5, "poll-retries": 0`), func(*config) {}},
		"nested dialect":   {sample(t, "11-opencontrail.conf"), nested},
		"saved on Windows": {[]byte(notepad), nested},
		"flat dialect": {sample(t, "10-contrail.conf"), func(c *config) {
			c.CNIVersion, c.Name, c.Type = "0.3.1", "contrail-k8s-cni", "contrail-k8s-cni"
			c.Timeout, c.MetaPlugin, c.ClusterName, c.MTU = 75*time.Second, "multus", "k8s", 1500
		}},
		"nested key wins": {
			withContrail(`"vrouter-port": 1, "vrouter": {"port": 2}, "vrouter-ip": "::1", "config-dir": "/a/vm", "dir": "/b/ports",
				"poll-timeout": 9, "timeout": "2s", "log-file": "/x.log", "log": {"dir": "/l"}`),
			func(c *config) {
				c.VRouter, c.Timeout, c.LogFile = netconf.VRouter{IP: "::1", Port: 2}, 2*time.Second, "/l/opencontrail.log"
				c.Introspect = "[::1]:8085"
				c.Dir, c.OfficialDir, c.StateDir = "/b/ports", "/b/ports/vm", "/b/cni"
			},
		},
		"numbers and strings swap": {
			withContrail(`"mtu": " 9000 ", "cluster-name": 7, "timeout": 1.5, "log-level": 5`),
			func(c *config) {
				c.MTU, c.ClusterName, c.Timeout, c.LogLevel = 9000, "7", 1500*time.Millisecond, slog.LevelDebug
			},
		},
		"a number with a point": {withContrail(`"mtu": 1400.0`), func(c *config) { c.MTU = 1400 }},
		"blanks keep defaults":  {withContrail(`"mtu": null, "dir": "", "vrouter": null`), func(*config) {}},
		"config-dir with a slash": {withContrail(`"config-dir": "/a/ports/vm/"`), func(c *config) {
			c.Dir, c.OfficialDir, c.StateDir = "/a/ports", "/a/ports/vm", "/a/cni"
		}},
		"boolean meta-plugin": {withContrail(`"meta-plugin": true`), func(*config) {}},
		"unknown keys": {withContrail(`"mode": "k8s", "vrouter": {"prot": 1}`), func(c *config) {
			c.Unknown = []string{"contrail.mode", "contrail.vrouter.prot"}
		}},
		"standalone": {
			withContrail(`"apiserver": {"address": ["a.example", "[fd00::1]:1", "fd00::2"], "port": "9"},
				"network": "d:p:blue", "security-groups": "web, d:q:db"`),
			func(c *config) {
				c.APIServer.Port, c.APIServer.Addresses = 9, []string{"a.example:9", "[fd00::1]:1", "[fd00::2]:9"}
				c.Network, c.SecurityGroups = []string{"d", "p", "blue"}, [][]string{{"d", "p", "web"}, {"d", "q", "db"}}
				c.Project = []string{"d", "p"}
			},
		},
		"another project's network": {
			withContrail(`"apiserver": {"address": "a"}, "network": "d:p:blue", "project": "d:mine", "security-groups": "web"`),
			func(c *config) {
				c.APIServer.Addresses, c.Network = []string{"a:8082"}, []string{"d", "p", "blue"}
				c.Project, c.SecurityGroups = []string{"d", "mine"}, [][]string{{"d", "mine", "web"}}
			},
		},
		"introspect on another port": {withContrail(`"vrouter": {"introspect": 9085}`), func(c *config) { c.Introspect = "127.0.0.1:9085" }},
		"introspect on another host": {withContrail(`"vrouter": {"introspect": "192.0.2.1"}`), func(c *config) { c.Introspect = "192.0.2.1:8085" }},
		"switched off": {withContrail(`"vrouter": {"introspect": "off"}, "gateway-wait": false`), func(c *config) {
			c.Introspect, c.GatewayWait = "", 0
		}},
		"no wait for the gateway": {withContrail(`"gateway-wait": 0`), func(c *config) { c.GatewayWait = 0 }},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := netconf.ParseLeniently(test.data)
			if err != nil {
				t.Fatal(err)
			}
			want := defaults()
			test.change(&want)
			if diff := cmp.Diff(&want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestBadValueNamesItsKey(t *testing.T) {
	for _, test := range [][2]string{
		{"vrouter.port", `"vrouter": {"port": 70000}`},
		{"vrouter-port", `"vrouter-port": "90 91"`},
		{"vrouter.ip", `"vrouter": {"ip": "127.0.0.256"}`},
		{"vrouter-ip", `"vrouter-ip": "127.0.0.1/x?y"`},
		{"vrouter", `"vrouter": "127.0.0.1"`},
		{"mtu", `"mtu": 67`},
		{"mtu", `"mtu": [1500]`},
		{"timeout", `"timeout": "0s"`},
		{"timeout", `"timeout": "soon"`},
		{"gateway-wait", `"gateway-wait": "-1s"`},
		{"vrouter.introspect", `"vrouter": {"introspect": "https://admin:hunter2@node:8085"}`},
		{"vrouter.introspect", `"vrouter": {"introspect": 80850}`},
		{"project", `"project": "d:p"`},
		{"project", `"network": "d:p:blue", "project": "demo"`},
		{"poll-retries", `"poll-retries": -1`},
		{"dir", `"dir": "ports"`},
		{"state-dir", `"state-dir": "/var/lib/contrail/ports/"`},
		{"cluster-name", `"cluster-name": "../x"`},
		{"lookup", `"lookup": "dns"`},
		{"log-level", `"log-level": "loud"`},
		{"parent-interface", `"parent-interface": "a-name-past-15-bytes"`},
		{"network", `"network": "p:blue"`},
		{"security-groups", `"security-groups": ["web"]`},
		{"apiserver.address", `"network": "d:p:blue"`},
		{"apiserver.address", `"lookup": "apiserver"`},
		{"apiserver.address", `"apiserver": {"address": "https://admin:hunter2@api"}`},
		{"apiserver.address", `"apiserver": {"address": "api:http"}`},
		{"apiserver.tls", `"apiserver": {"tls": "maybe"}`},
		{"apiserver.ca-file", `"apiserver": {"ca-file": "/ca.pem"}`},
		{"vif-type", `"vif-type": "macvlan", "lookup": "apiserver", "apiserver": {"address": "api"}`},
	} {
		_, err := netconf.ParseLeniently(withContrail(test[1]))
		if bad, ok := errors.AsType[*netconf.KeyError](err); !ok || bad.Key != test[0] || strings.Contains(bad.Problem, "hunter2") {
			t.Errorf("%s: got %v, want an error on %s", test[1], err, test[0])
		}
	}
}

func TestNotAConfig(t *testing.T) {
	for data, want := range map[string]string{
		"":                       "not JSON",
		"null":                   "not a JSON object",
		"{\n\"name\": \"n\",\n}": "line 3",
		string(withContrail("")) + strings.Repeat(" ", netconf.MaxSize): "limit",
	} {
		if _, err := netconf.ParseLeniently([]byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %q", data, err, want)
		}
	}
}

func TestParseFile(t *testing.T) {
	config, err := netconf.ParseFile([]byte(`{"cniVersion": "0.4.0", "name": "chain",
		"plugins": [null, {"type": "tuning"}, {"type": "opencontrail", "contrail": {"mtu": 1400}}]}`))
	if err != nil || config.Name != "chain" || config.CNIVersion != "0.4.0" || config.MTU != 1400 {
		t.Errorf("got %+v, %v", config, err)
	}
	if _, err := netconf.ParseFile([]byte(`{"name": "n", "type": "bridge"}`)); !errors.Is(err, netconf.ErrNotOurs) {
		t.Errorf("another plugin's config gave %v", err)
	}
}

func TestRenderKeepsTextText(t *testing.T) {
	const dir = `/a "b", \c <d>`
	data, err := netconf.Render("1.0.0", "n", netconf.Type, map[string]string{
		"dir": dir, "cluster-name": "007", "mtu": "1400", "apiserver.address": "a, b:1", "network": "d:p:n", "log.level": "10",
	})
	if err != nil {
		t.Fatal(err)
	}
	c, err := netconf.ParseLeniently(data)
	if err != nil || c.Dir != dir || c.ClusterName != "007" || c.MTU != 1400 || len(c.APIServer.Addresses) != 2 || c.LogLevel != slog.LevelDebug {
		t.Errorf("got %+v, %v from %s", c, err, data)
	}
	var file struct{ Capabilities struct{ IPs, MAC bool } }
	if err := json.Unmarshal(data, &file); err != nil || !file.Capabilities.IPs || !file.Capabilities.MAC {
		t.Errorf("no ips and mac capabilities in %s", data)
	}
	for _, key := range []string{"mtu", "no-such-key"} {
		if _, err := netconf.Render("1.0.0", "n", netconf.Type, map[string]string{key: "x"}); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("%s: got %v", key, err)
		}
	}
}

func TestEveryKeyIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, key := range netconf.Keys() {
		if !strings.Contains(string(page), "| `"+key.Name+"` |") {
			t.Errorf("docs/configuration.md has no row for %s", key.Name)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample(f, "10-contrail.conf"))
	f.Add(sample(f, "11-opencontrail.conf"))
	f.Add(withContrail(`"apiserver": {"address": ["a", "b:1"]}, "network": "a:b:c", "security-groups": ["x"], "timeout": 1e2`))
	f.Add([]byte(`{"name": "n", "plugins": [{"type": "opencontrail"}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, parse := range []func([]byte) (*netconf.Config, error){netconf.ParseLeniently, netconf.ParseFile} {
			c, err := parse(data)
			if err != nil {
				continue
			}
			if c.Timeout <= 0 || c.MTU != 0 && c.MTU < 68 || c.Dir[0] != '/' || c.StateDir[0] != '/' || !netconf.IsIdentifier(c.Name) ||
				strings.ContainsAny(c.VRouter.Address()+strings.Join(c.APIServer.Addresses, ""), "/?#@ ") {
				t.Errorf("accepted %+v", c)
			}
		}
	})
}

func ExampleParseLeniently() {
	config, err := netconf.ParseLeniently([]byte(`{
		"cniVersion": "1.0.0", "name": "pods", "type": "opencontrail",
		"contrail": {"vrouter-port": "9092", "poll-timeout": 5, "poll-retries": 3}}`))
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(config.VRouter.Address(), config.Timeout)
	// Output: 127.0.0.1:9092 15s
}

func TestListsHaveALimit(t *testing.T) {
	for key, test := range map[string]struct {
		members string
		limit   int
	}{
		"apiserver.address": {`"apiserver": {"address": [%s]}`, 16},
		"security-groups":   {`"network": "d:p:n", "apiserver": {"address": "api"}, "security-groups": [%s]`, 64},
	} {
		parse := func(items int) error {
			_, err := netconf.ParseLeniently(withContrail(fmt.Sprintf(test.members, strings.Repeat(`"a",`, items-1)+`"a"`)))
			return err
		}
		if err := parse(test.limit); err != nil {
			t.Errorf("%d of %s: %v", test.limit, key, err)
		}
		for _, items := range []int{test.limit + 1, 200_000} {
			err := parse(items)
			if bad, ok := errors.AsType[*netconf.KeyError](err); !ok || bad.Key != key || !strings.Contains(bad.Problem, fmt.Sprint("limit of ", test.limit)) {
				t.Errorf("%d of %s: got %v", items, key, err)
			}
		}
	}
}
