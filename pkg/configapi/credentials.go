package configapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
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
}

// String leaves the password out.
func (c Credentials) String() string {
	return fmt.Sprintf("user %q of project %q at %s", c.Username, c.Project, c.AuthURL)
}

// LoadCredentials reads a JSON file that only its owner may read. Its errors
// quote no value from the file.
func LoadCredentials(path string) (*Credentials, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a file", path)
	case info.Mode().Perm()&0o077 != 0:
		return nil, fmt.Errorf("%s holds a password but has mode %04o; run chmod 600 on it", path, info.Mode().Perm())
	case info.Size() > MaxCredentials:
		return nil, fmt.Errorf("%s is larger than the limit of %d bytes", path, MaxCredentials)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	credentials, err := parseCredentials(bytes.TrimPrefix(data, byteOrderMark))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return credentials, nil
}

func parseCredentials(data []byte) (*Credentials, error) {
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
	return nil
}

func (c Credentials) isV2() bool { return strings.HasSuffix(c.AuthURL, "/v2.0") }

func domainOrDefault(name string) *named { return &named{Name: cmp.Or(name, "Default")} }
