package trace_test

import (
	"net/netip"
	"testing"

	"github.com/opencontrail/cni/internal/flows"
	"github.com/opencontrail/cni/internal/trace"
)

func mustParse(t *testing.T, text string) flows.End {
	t.Helper()
	end, err := trace.ParseEnd(text)
	if err != nil {
		t.Fatal(err)
	}
	return end
}

func TestParseEnd(t *testing.T) {
	v4, v6 := netip.MustParseAddr("10.0.0.1"), netip.MustParseAddr("fd00::1:80")
	for text, want := range map[string]flows.End{
		"demo/web":            {Name: "demo/web"},
		"demo/web:080":        {Name: "demo/web", Port: 80},
		"10.0.0.1:65535":      {Address: v4, Port: 65535},
		"[::ffff:10.0.0.1]:1": {Address: v4, Port: 1},
		"fd00::1:80":          {Address: v6},
		"[fd00::1:80]":        {Address: v6},
		"[FD00::1:80]:443":    {Address: v6, Port: 443},
	} {
		if got := mustParse(t, text); got != want {
			t.Errorf("%q is %+v, want %+v", text, got, want)
		}
	}
	for _, text := range []string{"", ":80", "demo/web:", "demo/web:65536", "10.0.0.1:-1", "fe80::1%eth0", "0.0.0.0", "224.0.0.1:5", "[fd00::1]80", "a:b:80"} {
		if got, err := trace.ParseEnd(text); err == nil {
			t.Errorf("%q is taken for %+v", text, got)
		}
	}
}

// One node's report gives the next its arguments as text.
func FuzzParseEnd(f *testing.F) {
	for _, seed := range []string{"10.0.0.1:80", "[fd00::1]:80", "fd00::1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		end, err := trace.ParseEnd(text)
		if err == nil && end.Address.IsValid() && mustParse(t, end.String()) != end {
			t.Errorf("%q is %+v, but prints as %s", text, end, end)
		}
	})
}
