package integration

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/testbed"
)

func TestUsageErrorsExitWith2AndNameTheMistake(t *testing.T) {
	onNode(t, func(*testbed.Node) {
		for args, mistake := range map[string]string{
			"":                          "CNI_COMMAND",
			"heal":                      `"heal"`,
			"ports demo/web":            `"demo/web"`,
			"ports --dry-run":           "dry-run",
			"gc --dryrun":               "dryrun",
			"gc now":                    `"now"`,
			"doctor demo/a demo/b":      `"demo/b"`,
			"flows demo/a demo/b":       `"demo/b"`,
			"flows --limit -1":          "--limit -1",
			"trace demo/a":              "a pod and a destination",
			"trace demo/a demo/b:http":  "1 to 65535",
			"trace demo/a demo/b:0":     "1 to 65535",
			"trace demo/a http://b:80":  "neither a pod nor an address",
			"trace demo/a 127.0.0.1:80": "127.0.0.1 is no address",
			"doctor --config":           "config",
		} {
			out := byHand(t, 2, strings.Fields(args)...)
			complaint, usage, _ := strings.Cut(out.Stderr, "\n")
			testbed.AssertSays(t, complaint, mistake)
			testbed.AssertSays(t, usage, "Usage:")
			if out.Stdout != "" {
				t.Errorf("%q prints to stdout: %s", args, out.Stdout)
			}
		}
		for _, args := range []string{"--help", "help", "doctor -h"} {
			testbed.AssertSays(t, byHand(t, 0, strings.Fields(args)...).Stdout, "ports", "doctor [POD]", "gc [--dry-run]", "--json", "Exit status")
		}
	})
}

func TestCommandsFindTheConfigOrSayHowToNameIt(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		node.Configure(t, node.Config.With("state-dir", "/var/lib/elsewhere"))
		attach(t, node, "web")
		dir := t.TempDir()
		moved := filepath.Join(dir, "a b.conflist")
		writeFile(t, moved, string(node.Config.Chain()))
		testbed.Must(t, os.Remove(configFile))

		for _, command := range []string{"ports", "gc"} {
			testbed.AssertSays(t, byHand(t, 1, command).Stderr, testbed.ConfDir, "--config")
			testbed.AssertSays(t, byHandJSON[struct{ Error string }](t, 1, command).Error, testbed.ConfDir, "--config")
			testbed.AssertSays(t, byHand(t, 1, command, "--config", "/etc/cni/typo.conf").Stderr, "/etc/cni/typo.conf")
		}
		testbed.AssertSays(t, byHand(t, 0, "ports", "--config", moved).Stdout, "demo/web")
		testbed.AssertSays(t, byHand(t, 0, "ports", "--conf-dir", dir).Stdout, "demo/web")
		testbed.AssertSays(t, byHand(t, 0, "doctor", "demo/web", "--conf-dir", dir).Stdout, moved)
	})
}
