package configapi

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// keystone gives out the token "fresh".
func keystone(t *testing.T) *Credentials {
	address := listen(t, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("X-Subject-Token", "fresh") })
	return &Credentials{AuthURL: "http://" + address + "/v3", Username: "u", Password: "hunter2", Project: "p"}
}

// tokenCatcher is a server that keeps the token of its last request, which is "nothing" at first.
func tokenCatcher(t *testing.T) (address string, token *atomic.Value) {
	token = new(atomic.Value)
	token.Store("nothing")
	return listen(t, func(w http.ResponseWriter, r *http.Request) {
		token.Store(r.Header.Get("X-Auth-Token"))
		answer(200, `{}`)(w, r)
	}), token
}

func get(t *testing.T, client *Client) error {
	return client.call(t.Context(), http.MethodGet, "/", nil, nil)
}

func TestNoRedirectIsFollowed(t *testing.T) {
	elsewhere, caught := tokenCatcher(t)
	redirector := listen(t, http.RedirectHandler("http://"+elsewhere, http.StatusTemporaryRedirect).ServeHTTP)
	movedKeystone := keystone(t)
	movedKeystone.AuthURL = "http://" + redirector + "/v3"
	for name, credentials := range map[string]*Credentials{"the token": keystone(t), "the password": movedKeystone} {
		err := get(t, connect(t, Options{Addresses: []string{redirector}, Credentials: credentials}))
		if err == nil || caught.Swap("nothing") != "nothing" {
			t.Errorf("%s followed a redirect, with the error %v", name, err)
		}
	}
}

func TestOnlyOurOwnCacheFileIsSentAsAToken(t *testing.T) {
	other, linked := filepath.Join(t.TempDir(), "other"), filepath.Join(t.TempDir(), "linked")
	write := func(path string, mode os.FileMode) error {
		return errors.Join(os.WriteFile(path, []byte("cached"), mode), os.Chmod(path, mode))
	}
	if err := errors.Join(write(other, 0o600), write(linked, 0o600)); err != nil {
		t.Fatal(err)
	}
	for name, test := range map[string]struct {
		place func(path string) error
		want  string
	}{
		"ours":              {func(path string) error { return write(path, 0o600) }, "cached"},
		"a symlink":         {func(path string) error { return os.Symlink(other, path) }, "fresh"},
		"a hard link":       {func(path string) error { return os.Link(linked, path) }, "fresh"},
		"readable by all":   {func(path string) error { return write(path, 0o644) }, "fresh"},
		"larger than a MiB": {func(path string) error { return os.WriteFile(path, []byte(strings.Repeat("a", 2<<20)), 0o600) }, "fresh"},
	} {
		address, caught := tokenCatcher(t)
		client := connect(t, Options{Addresses: []string{address}, Credentials: keystone(t), TokenDir: t.TempDir()})
		if err := errors.Join(test.place(client.tokenFile()), get(t, client)); err != nil || caught.Load() != test.want {
			t.Errorf("%s: sent %.20q, with the error %v", name, caught.Load(), err)
		}
	}
}

func TestCredentialsCanNameTheirConfigAPI(t *testing.T) {
	address, caught := tokenCatcher(t)
	second, _ := tokenCatcher(t)
	for _, test := range []struct {
		allowed   string
		addresses []string
		want      string
	}{
		{"", []string{address}, "fresh"},
		{"http://" + second + ", HTTP://" + address + "/", []string{address, second}, "fresh"},
		{"http://" + second, []string{address}, "nothing"},
		{"http://" + second, []string{address, second}, "nothing"},
		{"https://" + address, []string{address}, "nothing"},
	} {
		credentials := keystone(t)
		credentials.ConfigAPI = test.allowed
		err := get(t, connect(t, Options{Addresses: test.addresses, Credentials: credentials}))
		if got := caught.Swap("nothing"); got != test.want || errors.Is(err, ErrDenied) != (test.want == "nothing") {
			t.Errorf("%q for %q: sent %q, with the error %v", test.allowed, test.addresses, got, err)
		}
	}
}

func TestConfigAPIOfCredentialsIsValidated(t *testing.T) {
	for value, valid := range map[string]bool{
		`"https://api.example:8082,https://[fd00::1]:8082"`: true, `""`: true,
		`"api.example:8082"`: false, `"https://api.example"`: false, `"https://api.example:8082/v1"`: false,
		`"https://u:hunter2@api.example:8082"`: false, `" , "`: false, `["https://api.example:8082"]`: false,
	} {
		_, err := ParseCredentials([]byte(`{"config-api": ` + value + "," + goodCredentials[1:]))
		if (err == nil) != valid || err != nil && (!strings.Contains(err.Error(), `"config-api"`) || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%s: got %v", value, err)
		}
	}
}

func TestCAFileIsARegularFileOfBoundedSize(t *testing.T) {
	pipe, huge := filepath.Join(t.TempDir(), "pipe"), filepath.Join(t.TempDir(), "huge")
	if err := errors.Join(syscall.Mkfifo(pipe, 0o600), os.WriteFile(huge, nil, 0o600), os.Truncate(huge, 5<<20)); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{pipe: "not a file", huge: "limit"} {
		done := make(chan error, 1)
		go func() {
			_, err := NewClient(Options{Addresses: []string{"api.example:8082"}, CAFile: path})
			done <- err
		}()
		select {
		case err := <-done:
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want %q", path, err, want)
			}
		case <-time.After(10 * time.Second):
			t.Errorf("reading %s hangs", path)
		}
	}
}

func TestExposures(t *testing.T) {
	api := []string{"api.example:8082"}
	plain, secure := &Credentials{AuthURL: "HTTP://keystone.example/v3"}, &Credentials{AuthURL: "https://keystone.example/v3"}
	for _, test := range []struct {
		options Options
		want    string
	}{
		{Options{Addresses: api}, ""},
		{Options{Addresses: api, TLS: true, Credentials: secure}, ""},
		{Options{Addresses: api, TLS: true, Credentials: plain}, "password"},
		{Options{Addresses: api, Credentials: secure}, "token"},
		{Options{Addresses: api, Credentials: plain}, "password token"},
		{Options{Addresses: api, Credentials: &Credentials{}}, "token"},
	} {
		var secrets []string
		for _, exposure := range connect(t, test.options).Exposures() {
			secrets = append(secrets, strings.Fields(exposure.Problem)[2])
		}
		if got := strings.Join(secrets, " "); got != test.want {
			t.Errorf("%+v: got %q, want %q", test.options, got, test.want)
		}
	}
}

func TestTokenOfPinnedCredentialsIsCachedApart(t *testing.T) {
	address, _ := tokenCatcher(t)
	other, caught := tokenCatcher(t)
	pinned, dir := keystone(t), t.TempDir()
	unpinned := *pinned
	pinned.ConfigAPI = "http://" + address
	client := connect(t, Options{Addresses: []string{address}, Credentials: pinned, TokenDir: dir})
	if err := os.WriteFile(client.tokenFile(), []byte("pinned"), 0o600); err != nil {
		t.Fatal(err)
	}
	err := get(t, connect(t, Options{Addresses: []string{other}, Credentials: &unpinned, TokenDir: dir}))
	if caught.Load() != "fresh" {
		t.Errorf("sent %q, with the error %v", caught.Load(), err)
	}
}
