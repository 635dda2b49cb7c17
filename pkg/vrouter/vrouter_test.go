package vrouter

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

const (
	vmi = "b4e21c7d-5a10-4c3e-8f77-1d2e3f405162"
	vm  = "6f1c2a90-3b7e-4d55-9a10-0c2d4e6f8a01"
	vn  = "0d9a77c2-41f3-4b08-a6c5-7e8f90a1b2c3"

	common     = `"id": "` + vmi + `", "vn-id": "` + vn + `", "mac-address": "02:b4:e2:1c:7d:5a", `
	config41   = `{` + common + `"instance-id": "` + vm + `", "vlan-id": 65535}`
	config2008 = `[{` + common + `"vm-uuid": "` + vm + `", "vn-name": "d:p:n", "vlan-id": 7, "annotations": ["{index:0/2}", "{a:b:c}"]}]`
	port51     = `{` + common + `"instance-id": "` + vm + `", "system-name": "tap0", "ip-address": "10.0.0.5", "plen": 24,
		"gateway": "10.0.0.254", "dns-server": "0.0.0.0", "v6-ip-address": "fd00::5", "v6-gateway": "fd00::1"}`
)

var (
	mac       = net.HardwareAddr{0x02, 0xb4, 0xe2, 0x1c, 0x7d, 0x5a}
	addresses = cmpopts.EquateComparable(netip.Addr{})
)

func serve(t *testing.T, handler http.HandlerFunc) *Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return NewClient(server.Listener.Addr().String())
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func raw(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		_, _ = io.WriteString(conn, text)
		_ = conn.Close()
	}
}

func TestEachFailureHasOneKind(t *testing.T) {
	for name, test := range map[string]struct {
		handler http.HandlerFunc
		want    error
		text    string
	}{
		"not yet":          {answer(404, `{"error": "{ Not Found }"}`), ErrNotFound, ""},
		"3.0's not found":  {answer(200, `{}`), ErrNotFound, ""},
		"no route":         {answer(404, `{"error": "Unknown Request"}`), ErrNoRoute, ""},
		"refused":          {answer(500, `{"error": "Invalid MAC"}`), ErrRefused, "Invalid MAC"},
		"a web server":     {answer(404, `<html>`), ErrBadReply, "<html>"},
		"a redirect":       {raw("HTTP/1.1 302 Found\r\nLocation: /\r\n\r\n"), ErrBadReply, "302"},
		"not HTTP":         {raw("SSH-2.0\r\n"), ErrBadReply, ""},
		"hangs up":         {raw(""), ErrUnreachable, ""},
		"cut off":          {raw("HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{"), ErrUnreachable, ""},
		"huge body":        {answer(200, port51+strings.Repeat(" ", MaxReply)), ErrBadReply, "limit"},
		"huge header":      {raw("HTTP/1.1 200 OK\r\nX: " + strings.Repeat("x", 2*MaxReply)), ErrBadReply, "limit"},
		"another port":     {answer(200, strings.Replace(port51, vmi, vm, 1)), ErrBadReply, "id"},
		"bad plen":         {answer(200, strings.Replace(port51, "24", "33", 1)), ErrBadReply, "plen"},
		"wrong family":     {answer(200, strings.Replace(port51, "10.0.0.254", "fd00::9", 1)), ErrBadReply, "gateway"},
		"multicast source": {answer(200, strings.Replace(port51, "02:b4", "03:b4", 1)), ErrBadReply, "mac-address"},
	} {
		t.Run(name, func(t *testing.T) {
			client := serve(t, test.handler)
			_, err := client.Port(t.Context(), vmi)
			for _, kind := range []error{ErrUnreachable, ErrNotFound, ErrNoRoute, ErrRefused, ErrBadReply} {
				if errors.Is(err, kind) != errors.Is(test.want, kind) {
					t.Fatalf("got %v, want only %v", err, test.want)
				}
			}
			if !strings.Contains(err.Error(), client.Address()) || !strings.Contains(err.Error(), test.text) {
				t.Errorf("%q lacks the address or %q", err, test.text)
			}
		})
	}
}

func TestContextEndsASilentRequest(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	client := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	if err := client.Ping(ctx); !errors.Is(err, ErrUnreachable) || !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestGeneration(t *testing.T) {
	for prefix, want := range map[string]Generation{"/port": NoLookup, "/vm/": LookupByUUID, "/vm": LookupByName} {
		client := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if strings.HasPrefix(r.URL.Path, prefix) {
				answer(404, `{"error": "{ Not Found }"}`)(w, r)
			} else {
				answer(404, `{"error": "Unknown Request"}`)(w, r)
			}
		})
		if got, err := client.Generation(t.Context()); got != want {
			t.Errorf("routes %s*: got %v, %v, want %v", prefix, got, err, want)
		}
	}
}

func TestVMConfigOfEachRelease(t *testing.T) {
	for body, want := range map[string]Interface{
		config41: {ID: vmi, VMID: vm, NetworkID: vn, MAC: mac, Annotations: map[string]string{}},
		config2008: {ID: vmi, VMID: vm, NetworkID: vn, MAC: mac, NetworkName: "d:p:n", VLAN: 7,
			Annotations: map[string]string{"index": "0/2", "a": "b:c"}},
	} {
		got, err := serve(t, answer(200, body)).VMConfig(t.Context(), "key")
		if diff := cmp.Diff([]Interface{want}, got); diff != "" {
			t.Error(err, diff)
		}
	}
}

func TestPortState(t *testing.T) {
	got, err := serve(t, answer(200, port51)).Port(t.Context(), vmi)
	addr := netip.MustParseAddr
	want := PortState{ID: vmi, VMID: vm, LinkName: "tap0", MAC: mac,
		IPv4: addr("10.0.0.5"), PrefixLen4: 24, Gateway4: addr("10.0.0.254"), IPv6: addr("fd00::5"), Gateway6: addr("fd00::1")}
	if diff := cmp.Diff(want, got, addresses); diff != "" {
		t.Error(err, diff)
	}
}

func TestNamesCannotChangeThePath(t *testing.T) {
	paths := make(chan string, 3)
	client := serve(t, func(_ http.ResponseWriter, r *http.Request) { paths <- r.RequestURI })
	_, _ = client.VMConfig(t.Context(), "../syncports?x")
	if got := <-paths; got != "/vm-cfg/..%2Fsyncports%3Fx" {
		t.Errorf("requested %s", got)
	}
	if client.DeletePort(t.Context(), "../vm/"+vm) == nil || len(paths) > 0 || PortDir(t.TempDir()).Remove("../x") == nil {
		t.Error("an id that is not a uuid was used")
	}
}

func TestPortFileIsThePostedBody(t *testing.T) {
	dir := PortDir(t.TempDir() + "/ports")
	port := Port{ID: vmi, VMID: vm, NetworkID: vn, LinkName: "tap0", MAC: mac, IPv6: netip.MustParseAddr("fd00::5"), Type: NamespacePort, Owner: "me"}
	posted := make(chan []byte, 1)
	client := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posted <- body
	})
	if err := errors.Join(dir.Write(port), client.AddPort(t.Context(), port), os.Mkdir(dir.Path("vm"), 0o755)); err != nil {
		t.Fatal(err)
	}
	const want = `{"id":"` + vmi + `","instance-id":"` + vm + `","vn-id":"` + vn + `","vm-project-id":"","display-name":"","system-name":"tap0",` +
		`"ip-address":"0.0.0.0","ip6-address":"fd00::5","mac-address":"02:b4:e2:1c:7d:5a","type":1,"rx-vlan-id":-1,"tx-vlan-id":-1,"cni-owner":"me"}`
	if file, _ := os.ReadFile(dir.Path(vmi)); string(file) != want+"\n" || string(<-posted) != want {
		t.Errorf("the file or the POST differs from\n%s\nfile:\n%s", want, file)
	}
	if got, err := dir.Read(vmi); !cmp.Equal(port, got, addresses) {
		t.Errorf("read back %+v, %v", got, err)
	}
	if ids, err := dir.List(); !cmp.Equal(ids, []string{vmi}) {
		t.Errorf("listed %v, %v", ids, err)
	}
	if err := dir.Remove(vmi); err != nil {
		t.Fatal(err)
	}
	if _, err := dir.Read(vmi); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("after Remove: %v", err)
	}
}

func FuzzReplies(f *testing.F) {
	for _, seed := range []string{config41, config2008, port51, "[]", "[null]"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		interfaces, err := decodeVMConfig(data)
		if err == nil && len(interfaces) == 0 {
			t.Error("accepted an empty list")
		}
		for _, i := range interfaces {
			if !IsUUID(i.ID) || !IsUUID(i.VMID) || len(i.MAC) != 6 || i.VLAN < 0 || i.VLAN > 4094 {
				t.Errorf("accepted %+v", i)
			}
		}
		if p, err := decodePortState(data); err == nil && (!IsUUID(p.ID) || p.IPv4.Is6() || p.IPv6.Is4() || p.PrefixLen4 > 32) {
			t.Errorf("accepted %+v", p)
		}
	})
}
