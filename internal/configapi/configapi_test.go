package configapi

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func listen(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func connect(t *testing.T, options Options) *Client {
	client, err := NewClient(options)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

// byPath answers each path with a fixed body.
func byPath(t *testing.T, bodies map[string]string) *Client {
	return connect(t, Options{Addresses: []string{listen(t, func(w http.ResponseWriter, r *http.Request) {
		answer(200, bodies[r.URL.Path])(w, r)
	})}})
}

func TestFailureKinds(t *testing.T) {
	for _, test := range []struct {
		status int
		body   string
		want   error
	}{
		{404, "Name ['a'] not found", ErrNotFound},
		{409, "already exists with uuid: x", ErrConflict},
		{409, "Ip address already in use", ErrAddressTaken},
		{403, "Ip address already in use", ErrAddressTaken},
		{400, "Virtual-Network(x) has exhausted subnet(all)", ErrPoolExhausted},
		{412, "<html>", ErrQuota},
		{401, "", ErrDenied},
		{400, "Unknown reference", ErrRefused},
		{302, "", ErrRefused},
		{503, "", ErrUnreachable},
		{500, "Too many pending updates to RabbitMQ: 4096", ErrUnreachable},
		{500, "Internal Server Error", ErrUnreachable},
		{500, "KeyError: 'to'", ErrRefused},
		{500, "vnc_api.exceptions.NoIdError: Unknown id: virtual_machine nope", ErrRefused},
		{200, "<html>", ErrBadReply},
		{200, "{}", ErrBadReply},
		{200, `{"uuid": "x"}` + strings.Repeat(" ", maxReply), ErrBadReply},
	} {
		address := listen(t, answer(test.status, test.body))
		_, err := connect(t, Options{Addresses: []string{address}}).Resolve(t.Context(), KindVM, []string{"a"})
		if !errors.Is(err, test.want) || !strings.Contains(err.Error(), address) {
			t.Errorf("%d %.40q: got %v, want %v and the address", test.status, test.body, err, test.want)
		}
	}
}

func TestABodyThatIsCutOffLeavesOnlyDenialsCertain(t *testing.T) {
	for status, want := range map[int]error{401: ErrDenied, 403: ErrDenied, 200: ErrUnreachable, 404: ErrUnreachable, 409: ErrUnreachable} {
		address := listen(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "21")
			w.WriteHeader(status)
		})
		if err := connect(t, Options{Addresses: []string{address}}).DeleteWith(t.Context(), KindVM, "x", onlyUnlink); !errors.Is(err, want) {
			t.Errorf("%d: got %v, want %v", status, err, want)
		}
	}
}

func TestEachWayToSayThatAReferenceIsMissing(t *testing.T) {
	for body, status := range map[string]int{
		"Name['default-domain', 'nope'] not found": 404, "Unknown id: x": 404, "Unknown reference in resource create": 400,
		"vnc_api.exceptions.NoIdError: Unknown id: security_group a:b:c": 500,
	} {
		err := connect(t, Options{Addresses: []string{listen(t, answer(status, body))}}).Create(t.Context(), Interface{})
		if !errors.Is(err, ErrMissingReference) || errors.Is(err, ErrUnreachable) {
			t.Errorf("%d %s: got %v", status, body, err)
		}
	}
}

func TestDeleteGivesUpOnARefThatComesBack(t *testing.T) {
	var updates atomic.Int32
	address := listen(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			updates.Add(1)
			answer(200, `{"uuid": "d288dbcc-076b-4b40-a777-40ca4c6f36b6"}`)(w, r)
			return
		}
		answer(409, "Delete when resource still referred: [u'http://api:8082/alias-ip/d288dbcc-076b-4b40-a777-40ca4c6f36b6']")(w, r)
	})
	err := connect(t, Options{Addresses: []string{address}}).DeleteWith(t.Context(), KindInterface, "x", onlyUnlink)
	if !errors.Is(err, ErrConflict) || updates.Load() != 1 {
		t.Errorf("got %v after %d ref-updates", err, updates.Load())
	}
}

func TestFailoverStaysWithTheAddressThatAnswers(t *testing.T) {
	var asked atomic.Int32
	busy := listen(t, func(w http.ResponseWriter, _ *http.Request) {
		asked.Add(1)
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	client := connect(t, Options{Addresses: []string{busy, listen(t, answer(200, `{"uuid": "x"}`))}})
	for range 3 {
		if ref, err := client.Resolve(t.Context(), KindVM, []string{"a"}); ref.UUID != "x" {
			t.Fatal(err)
		}
	}
	if asked.Load() != 1 {
		t.Errorf("the busy address was asked %d times", asked.Load())
	}
}

func TestKeystoneFailureHidesThePasswordAndIsNotAMissingObject(t *testing.T) {
	echo := listen(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		answer(404, string(body))(w, r)
	})
	who := &Credentials{AuthURL: "http://" + echo + "/v3", Username: "u", Password: "hunter2", Project: "p"}
	err := connect(t, Options{Addresses: []string{echo}, Credentials: who}).DeleteWith(t.Context(), KindVM, "x", onlyUnlink)
	if !errors.Is(err, ErrDenied) || strings.Contains(fmt.Sprintf("%v %+v", err, who), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestPrimaryAddresses(t *testing.T) {
	client := byPath(t, map[string]string{"/instance-ips": `{"instance-ips": [
		{"instance-ip": {"uuid": "x", "instance_ip_address": "fd00::9"}},
		{"instance-ip": {"uuid": "x", "instance_ip_address": "10.0.0.10"}},
		{"instance-ip": {"uuid": "x", "instance_ip_address": "10.0.0.9", "instance_ip_secondary": null}},
		{"instance-ip": {"uuid": "x", "instance_ip_address": "10.0.0.1", "instance_ip_secondary": true}},
		{"instance-ip": {"uuid": "x", "instance_ip_address": "10.0.0.2", "service_instance_ip": true}},
		{"instance-ip": {"uuid": "x", "instance_ip_address": "10.0.0.3", "service_health_check_ip": true}},
		{"instance-ip": {"uuid": "x", "instance_ip_address": null}}]}`})
	if got, err := client.PrimaryAddresses(t.Context(), "vmi"); fmt.Sprint(got) != "[10.0.0.9 fd00::9]" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestSubnets(t *testing.T) {
	client := byPath(t, map[string]string{
		"/virtual-network/vn": `{"virtual-network": {"uuid": "vn", "network_ipam_refs": [
			{"uuid": "own", "attr": {
				"host_routes": {"route": [{"prefix": "192.0.2.0/24", "next_hop": "10.1.0.8"}, {"prefix": "fd99::/64"}]},
				"ipam_subnets": [
					{"subnet": {"ip_prefix": "10.1.0.0", "ip_prefix_len": 24}, "default_gateway": "10.1.0.254", "dns_server_address": "10.1.0.253",
					 "host_routes": {"route": [{"prefix": "192.0.2.0/24", "next_hop": "10.1.0.9"}]},
					 "dhcp_option_list": {"dhcp_option": [{"dhcp_option_name": "6", "dhcp_option_value": "10.1.0.53 10.1.0.54"}]}},
					{"subnet": {"ip_prefix": "fd01::", "ip_prefix_len": 64}, "default_gateway": "None", "host_routes": null}]}},
			{"uuid": "flat", "attr": {"ipam_subnets": [{"subnet_uuid": "stub"}]}}]}}`,
		"/network-ipams": `{"network-ipams": [{"network-ipam": {"uuid": "flat", "ipam_subnets": {"subnets": [
			{"subnet": {"ip_prefix": "10.32.0.0", "ip_prefix_len": 12}, "default_gateway": "10.47.255.254", "dns_server_address": "10.47.255.253"}]}}}]}`,
	})
	addr, prefix := netip.MustParseAddr, netip.MustParsePrefix
	want := []Subnet{
		{prefix("10.1.0.0/24"), addr("10.1.0.254"), []netip.Addr{addr("10.1.0.53"), addr("10.1.0.54")}, []Route{{prefix("192.0.2.0/24"), addr("10.1.0.9")}}, "", false},
		{Prefix: prefix("fd01::/64")},
		{prefix("10.32.0.0/12"), addr("10.47.255.254"), []netip.Addr{addr("10.47.255.253")}, nil, "", false},
	}
	got, err := client.NetworkFor(t.Context(), "vn", Interface{})
	if diff := cmp.Diff(want, got.Subnets, cmpopts.EquateComparable(netip.Addr{}, netip.Prefix{})); diff != "" {
		t.Error(err, diff)
	}
}

const goodCredentials = `{"auth-url": "https://keystone.example/v3/", "username": "u", "password": " hunter2", "project": "p"}`

func TestLoadCredentials(t *testing.T) {
	edit := func(from, to string) string { return strings.Replace(goodCredentials, from, to, 1) }
	for _, test := range []struct {
		content string
		mode    os.FileMode
		problem string
	}{
		{"\ufeff" + goodCredentials + "\r\n", 0o400, ""},
		{goodCredentials, 0o640, "chmod 600"},
		{"", 0o600, "JSON object"},
		{goodCredentials + goodCredentials, 0o600, "JSON object"},
		{edit(`" hunter2"`, "\nhunter2"), 0o600, "line 2"},
		{edit(`" hunter2"`, "1234"), 0o600, `"password" must be a string`},
		{edit("username", "user"), 0o600, `"user"`},
		{edit(`"p"`, `""`), 0o600, `"project" is missing`},
		{edit("/v3/", ""), 0o600, "/v3 or /v2.0"},
		{edit("//", "//u:hunter2@"), 0o600, "no user"},
		{goodCredentials + strings.Repeat(" ", MaxCredentials), 0o600, "limit"},
	} {
		path := filepath.Join(t.TempDir(), "credentials.json")
		if err := errors.Join(os.WriteFile(path, []byte(test.content), 0o600), os.Chmod(path, test.mode)); err != nil {
			t.Fatal(err)
		}
		got, err := LoadCredentials(path)
		if test.problem == "" && (err != nil || got.Password != " hunter2" || got.AuthURL != "https://keystone.example/v3") {
			t.Errorf("got %v, %v", got, err)
		}
		if test.problem != "" && (err == nil || !strings.Contains(err.Error(), test.problem) || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%.120q: got %v, want %q and no password", test.content, err, test.problem)
		}
	}
}

func FuzzCredentials(f *testing.F) {
	f.Add([]byte(goodCredentials))
	f.Fuzz(func(t *testing.T, data []byte) {
		if c, err := ParseCredentials(data); err == nil && (c.Password == "" || !strings.HasPrefix(strings.ToLower(c.AuthURL), "http")) {
			t.Errorf("accepted %v", c)
		}
	})
}

func TestEachAddressIsNamedOnceWhenAllFail(t *testing.T) {
	busy := listen(t, answer(503, ""))
	const count = 2000
	client := connect(t, Options{Addresses: slices.Repeat([]string{busy}, count)})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	err := get(t, client)
	runtime.ReadMemStats(&after)
	if !errors.Is(err, ErrUnreachable) || strings.Count(err.Error(), busy) != count || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %.300v", err)
	}
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 100<<20 {
		t.Errorf("%d addresses took %d MiB", count, allocated>>20)
	}
}
