package integration

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/opencontrail/cni/test/testbed"
)

// afterControl follows the control character in each name, so it must never begin a line.
const afterControl = "ZZ"

func assertPrintable(t *testing.T, args ...string) (printed string) {
	t.Helper()
	for _, args := range [][]string{args, append([]string{args[0], "--json"}, args[1:]...)} {
		out, err := tryByHand(args...)
		testbed.Must(t, err)
		text := out.Stdout + out.Stderr
		isControl := func(r rune) bool { return r != '\n' && unicode.IsControl(r) }
		for line := range strings.Lines(text) {
			if !utf8.ValidString(line) || strings.ContainsFunc(line, isControl) || strings.HasPrefix(strings.TrimSpace(line), afterControl) {
				t.Errorf("%q prints a control character: %q", args, line)
			}
		}
		printed += text
	}
	return printed
}

func TestNoControlCharacterReachesTheTerminal(t *testing.T) {
	t.Parallel()
	for name, control := range map[string]string{"ESC": "\x1b", "newline": "\n", "return": "\r", "DEL": "\x7f", "C1": "\u009b"} {
		t.Run(name, func(t *testing.T) {
			onNode(t, func(node *testbed.Node) {
				node.Configure(t, node.Config.With("network", podNetwork))
				c := newContainer(t, node)
				add := node.Call("ADD", c)
				pod := "web" + control + afterControl
				add.Args = "K8S_POD_NAMESPACE=demo;K8S_POD_NAME=" + pod
				if strings.TrimSpace(control) != "" { // the kernel allows no space in a link's name
					add.IfName = "eth" + control + afterControl
				}
				_, err := add.Run()
				testbed.Must(t, err)
				testbed.AssertSays(t, assertPrintable(t, "ports"), afterControl)
				assertPrintable(t, "doctor")

				// Reports of damage name the pod and the interface too.
				testbed.Must(t, c.Destroy())
				testbed.AssertSays(t, assertPrintable(t, "ports"), afterControl)
				assertPrintable(t, "doctor")
				assertPrintable(t, "doctor", "demo/"+pod)
				testbed.AssertSays(t, assertPrintable(t, "gc", "--dry-run"), afterControl)
				testbed.AssertSays(t, assertPrintable(t, "gc"), afterControl)
				node.AssertClean(t)
			})
		})
	}
}
