package configapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
)

// MaxCredentials is the largest credentials file that is read, in bytes.
const MaxCredentials = 64 << 10

var byteOrderMark = []byte("\ufeff")

// Credentials log in to Keystone. The tags give the credentials file's format.
type Credentials struct {
	AuthURL       string `json:"auth-url"` // ends in /v3 or /v2.0, which selects the protocol
	Username      string `json:"username"`
	Password      string `json:"password"`
	Project       string `json:"project"`
	UserDomain    string `json:"user-domain"`    // v3 only; "Default" if empty
	ProjectDomain string `json:"project-domain"` // likewise

	// ConfigAPI, if set, lists the only servers that may get a token: URLs such
	// as https://HOST:PORT, separated by commas.
	ConfigAPI string `json:"config-api,omitempty"`
}

// String leaves the password out.
func (c Credentials) String() string {
	return fmt.Sprintf("user %q of project %q at %s", c.Username, c.Project, c.AuthURL)
}

// LoadCredentials reads a JSON file that only its owner may read. Its errors
// quote no value from the file.
func LoadCredentials(path string) (*Credentials, error) {
	data, info, err := readFile(path, 0, MaxCredentials)
	if err != nil {
		return nil, err
	}
	if info.Mode().Perm()&0o077 != 0 {
		return nil, fmt.Errorf("%s holds a password but has mode %04o; run chmod 600 on it", path, info.Mode().Perm())
	}
	credentials, err := ParseCredentials(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return credentials, nil
}

// ParseCredentials checks the content of a credentials file. Its errors quote no value.
func ParseCredentials(data []byte) (*Credentials, error) {
	data = bytes.TrimPrefix(data, byteOrderMark)
	var c Credentials
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&c)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		// The library's message would quote a character, perhaps of the password.
		return nil, fmt.Errorf("line %d is not JSON in UTF-8", 1+bytes.Count(data[:syntax.Offset], []byte("\n")))
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return nil, fmt.Errorf("%q must be a string, in quotes", wrong.Field)
	} else if ok || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || err == nil && decoder.More() {
		return nil, errors.New("it does not hold exactly one JSON object")
	}
	if err != nil {
		return nil, err
	}
	c.AuthURL = strings.TrimRight(strings.TrimSpace(c.AuthURL), "/")
	return &c, c.validate()
}

func (c Credentials) validate() error {
	for _, field := range [][2]string{{"auth-url", c.AuthURL}, {"username", c.Username}, {"password", c.Password}, {"project", c.Project}} {
		if field[1] == "" {
			return fmt.Errorf("%q is missing", field[0])
		}
	}
	u, err := url.Parse(c.AuthURL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" {
		return errors.New(`"auth-url" must be an http or https URL, with no user or query`)
	}
	if !c.isV2() && !strings.HasSuffix(c.AuthURL, "/v3") {
		return errors.New(`"auth-url" must end in /v3 or /v2.0, which says how to log in`)
	}
	for _, server := range c.allowedServers() {
		u, err := url.Parse(server)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Port() == "" || server != u.Scheme+"://"+u.Host {
			return errors.New(`"config-api" must be URLs of the form https://HOST:PORT, separated by commas`)
		}
	}
	return nil
}

func (c Credentials) allowedServers() (servers []string) {
	if c.ConfigAPI == "" {
		return nil
	}
	for server := range strings.SplitSeq(strings.ToLower(c.ConfigAPI), ",") {
		servers = append(servers, strings.TrimRight(strings.TrimSpace(server), "/"))
	}
	return servers
}

// allows reports whether a token may be sent to the server at a URL.
func (c Credentials) allows(server string) bool {
	return c.ConfigAPI == "" || slices.Contains(c.allowedServers(), strings.ToLower(server))
}

func (c Credentials) isV2() bool { return strings.HasSuffix(c.AuthURL, "/v2.0") }

func domainOrDefault(name string) *named { return &named{Name: cmp.Or(name, "Default")} }
