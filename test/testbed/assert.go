package testbed

import (
	"errors"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/containernetworking/cni/pkg/types"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

const (
	// patience is how long a test waits for what should happen. Only a test that fails waits it out.
	patience = 20 * time.Second
	// silence is how long a ping that should fail is tried.
	silence = 300 * time.Millisecond
)

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// AssertSame fails the test, with a diff, unless the two values are equal.
func AssertSame[T any](t testing.TB, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateComparable(netip.Addr{}, netip.Prefix{})); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// AssertSays fails the test unless the text holds each of the parts.
func AssertSays(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%.8000s", part, text)
		}
	}
}

// Eventually waits for a condition, and ends the test if it does not come.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %s in vain for: %s", patience, what)
		}
	}
}

// AssertClean fails the test if the node has any Leftovers.
func (n *Node) AssertClean(t testing.TB) {
	t.Helper()
	found, err := n.Leftovers()
	Must(t, err)
	if len(found) > 0 {
		t.Errorf("left behind:\n  %s", strings.Join(found, "\n  "))
	}
}

// AssertReaches ends the test unless each of the addresses answers the first
// and only ping.
func (s *Sandbox) AssertReaches(t testing.TB, addrs ...netip.Addr) {
	t.Helper()
	if len(addrs) == 0 {
		t.Fatalf("%s was given no address to reach", s)
	}
	for _, addr := range addrs {
		_, err := s.Ping(addr, patience)
		Must(t, err)
	}
}

// AssertCannotReach fails the test if any of the addresses answers a ping.
func (s *Sandbox) AssertCannotReach(t testing.TB, addrs ...netip.Addr) {
	t.Helper()
	if len(addrs) == 0 {
		t.Fatalf("%s was given no address to miss", s)
	}
	for _, addr := range addrs {
		err := s.PingUntilAnswered(addr, silence)
		if err == nil {
			t.Errorf("%s reaches %s, and should not", s, addr)
		} else if _, tried := errors.AsType[*NoReplyError](err); !tried {
			t.Fatal(err)
		}
	}
}

// AssertCNIError ends the test unless err is a CNI error with this code, whose
// message or details hold each of the texts.
func AssertCNIError(t testing.TB, err error, code uint, texts ...string) {
	t.Helper()
	cniErr, ok := errors.AsType[*types.Error](err)
	if !ok {
		t.Fatalf("want CNI error %d, got: %v", code, err)
	}
	if cniErr.Code != code {
		t.Fatalf("want CNI error %d, got %d: %v", code, cniErr.Code, cniErr)
	}
	for _, text := range texts {
		if !strings.Contains(cniErr.Error(), text) {
			t.Fatalf("want an error that says %q, got: %v", text, cniErr)
		}
	}
}
