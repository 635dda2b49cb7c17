package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

var logLine = regexp.MustCompile(`^time=\S+ level=[A-Z]+ msg=(\w+|"[^"]+")( \w+=("(\\.|[^"\\])*"|[^" ]+))+\n$`)

// loggedSteps returns the messages that one container's calls of a verb have logged.
// Every line of the log must be a list of key=value.
func loggedSteps(t *testing.T, log, verb, containerID string) string {
	t.Helper()
	var messages []string
	for line := range strings.Lines(log) {
		match := logLine.FindStringSubmatch(line)
		if match == nil || !strings.Contains(line, " container=") {
			t.Fatalf("not a structured line with a container ID: %.300q", line)
		}
		if strings.Contains(line, " command="+verb+" ") && strings.Contains(line, " container="+containerID+" ") {
			messages = append(messages, match[1])
		}
	}
	return strings.Join(messages, " ")
}

func TestLogHasOneStructuredLinePerStep(t *testing.T) {
	onReleases(t, func(t *testing.T, node *testbed.Node) {
		node.Configure(t, node.Config.Set("log.level", "info"))
		pod := node.MustPod(t, "web")
		testbed.Must(t, node.Check(pod, node.MustAdd(t, pod)))
		testbed.Must(t, node.Del(pod))
		for verb, want := range map[string]string{
			"ADD":   "started found locked recorded linked posted resolved configured done",
			"CHECK": "started done",
			"DEL":   "started removed done",
		} {
			testbed.AssertSame(t, verb+"'s steps", want, loggedSteps(t, node.Log(), verb, pod.ContainerID))
		}

		bad := node.MustSandbox(t, contrailsim.Pod{Namespace: "demo", Name: "two\nlines"})
		if _, err := node.Add(bad); err == nil {
			t.Fatal("ADD took a pod name of two lines")
		}
		testbed.AssertSame(t, "a failed ADD's steps", "started failed", loggedSteps(t, node.Log(), "ADD", bad.ContainerID))
	}, oldestAndNewest...)
}

func TestUnknownKeysAreLoggedAndNotRefused(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		node.Configure(t, node.Config.With("mut", 1400).With("vrouter.prot", 9092))
		pod := node.MustPod(t, "web")
		node.MustAdd(t, pod)
		assertAttached(t, pod)
		if !regexp.MustCompile(`level=WARN .*unknown.*\bmut\b.*vrouter\.prot`).MatchString(node.Log()) {
			t.Error("no warning names the unknown keys")
		}
	})
}

func TestTroubleWithTheLogFailsNothing(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		dir := t.TempDir()
		testbed.Must(t, os.WriteFile(dir+"/file", nil, 0o644))
		for name, path := range map[string]string{"under-a-file": dir + "/file/cni.log", "a-folder": dir, "full-disk": "/dev/full"} {
			t.Run(name, func(t *testing.T) {
				node.Configure(t, node.Config.Set("log", nil).With("log-file", path))
				pod := node.MustPod(t, name)
				added := node.MustAdd(t, pod)
				assertAttached(t, pod)
				testbed.Must(t, node.Check(pod, added))
				testbed.Must(t, node.Del(pod))
				node.AssertClean(t)
				testbed.AssertSame(t, "the log at the usual path", "", node.Log())
			})
		}
	})
}

func TestLogRotatesOnceAndLosesNothingUnderManyProcesses(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		const full = 10 << 20
		testbed.Must(t, os.MkdirAll(filepath.Dir(testbed.LogFile), 0o755))
		testbed.Must(t, os.WriteFile(testbed.LogFile, make([]byte, full), 0o640))
		var calls []*testbed.Process
		for i := range 30 {
			call := node.Call("DEL", nil)
			call.ContainerID, call.IfName = fmt.Sprint("c", i), "eth0"
			process, err := call.Start()
			testbed.Must(t, err)
			calls = append(calls, process)
		}
		for _, process := range calls {
			_, err := process.Wait()
			testbed.Must(t, err)
		}
		files, err := filepath.Glob(testbed.LogFile + "*")
		testbed.Must(t, err)
		testbed.AssertSame(t, "the log's files", []string{testbed.LogFile, testbed.LogFile + ".1"}, files)
		old, err := os.ReadFile(testbed.LogFile + ".1")
		testbed.Must(t, err)
		log := string(old[full:]) + node.Log()
		for i := range calls {
			testbed.AssertSame(t, "one call's steps", "started done", loggedSteps(t, log, "DEL", fmt.Sprint("c", i)))
		}
	})
}
