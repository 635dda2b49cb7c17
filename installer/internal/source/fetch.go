package source

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/opencontrail/cni/installer/internal/disk"
)

const downloadTimeout = 10 * time.Minute

func isURL(location string) bool { return strings.Contains(location, "://") }

// redact drops the parts of a URL that may hold a password or a signature.
func redact(location string) string {
	if !isURL(location) {
		return location
	}
	parsed, err := url.Parse(location)
	if err != nil {
		return "the URL"
	}
	return (&url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: parsed.Path}).String()
}

func download(address string) ([]byte, error) {
	// Left to itself, net/http would gunzip a .tgz that a server labels as
	// gzip-encoded, and the checksum would not match.
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableCompression: true, DisableKeepAlives: true}
	client := http.Client{Transport: transport, Timeout: downloadTimeout}
	response, err := client.Get(address)
	if err != nil {
		return nil, errors.Unwrap(err) // the wrapper quotes the URL, secrets and all
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server answered %s", response.Status)
	}
	if response.ContentLength > disk.MaxSize {
		return nil, disk.ErrTooLarge
	}

	body := io.LimitReader(response.Body, disk.MaxSize+1)
	if term.IsTerminal(int(os.Stderr.Fd())) {
		bar := progressbar.DefaultBytes(response.ContentLength, "downloading")
		defer func() { _ = bar.Exit() }()
		body = io.TeeReader(body, bar)
	}
	data, err := io.ReadAll(body)
	if err != nil {
		return nil, fmt.Errorf("the download was cut after %d bytes: %w", len(data), err)
	}
	if len(data) > disk.MaxSize {
		return nil, disk.ErrTooLarge
	}
	return data, nil
}

func fetch(location string, sum checksum) ([]byte, error) {
	read := disk.Read
	if isURL(location) {
		read = download
	}
	data, err := read(location)
	if err == nil && sum.given() {
		err = sum.verify(data)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", redact(location), err)
	}
	return data, nil
}
