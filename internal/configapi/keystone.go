package configapi

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/opencontrail/cni/internal/wholefile"
)

// maxToken is far more than even a PKI token with its catalog needs, in bytes.
const maxToken = 1 << 20

// validToken returns a token other than the rejected one: from memory, from
// the cache, or from Keystone. Without credentials it returns "".
func (c *Client) validToken(ctx context.Context, rejected string) (string, error) {
	if c.options.Credentials == nil {
		return "", nil
	}
	c.tokenMutex.Lock()
	defer c.tokenMutex.Unlock()
	if c.token == "" || c.token == rejected {
		c.token = c.cachedToken()
	}
	if c.token != "" && c.token != rejected {
		return c.token, nil
	}
	token, err := c.logIn(ctx)
	c.token = token
	if err == nil && c.options.TokenDir != "" && os.MkdirAll(c.options.TokenDir, 0o755) == nil {
		// Losing this write, even to a racing process, only costs another login.
		_ = wholefile.Write(c.tokenFile(), []byte(token), 0o600)
	}
	return token, err
}

// tokenFile differs by identity, so that no network acts with another's token, and by
// ConfigAPI, so that credentials without that limit cannot pick up a token that has it.
func (c *Client) tokenFile() string {
	who := c.options.Credentials
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %q %q%s", who, who.UserDomain, who.ProjectDomain, who.ConfigAPI))
	return filepath.Join(c.options.TokenDir, fmt.Sprintf("token-%x", sum[:8]))
}

var tokenFileName = pattern(`^\.?token-[0-9a-f]{16}(\.tmp)?$`)

// IsTokenFile reports whether a file of this name in Options.TokenDir is a cached
// token, or one whose writer was killed.
func IsTokenFile(name string) bool { return tokenFileName().MatchString(name) }

func (c *Client) cachedToken() string {
	if c.options.TokenDir == "" {
		return ""
	}
	// What is read here is sent to a server, so it has to be a file as validToken writes them.
	data, info, err := readFile(c.tokenFile(), syscall.O_NOFOLLOW, maxToken)
	if err != nil || info.Mode().Perm() != 0o600 || !isToken(string(data)) {
		return ""
	}
	if stat := info.Sys().(*syscall.Stat_t); int(stat.Uid) != os.Geteuid() || stat.Nlink > 1 {
		return ""
	}
	return string(data)
}

func isToken(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' })
}

// named is how Keystone v3 spells a user, a project and a domain.
type named struct {
	Name     string `json:"name"`
	Password string `json:"password,omitempty"`
	Domain   *named `json:"domain,omitempty"`
}

type loginV3 struct {
	Auth struct {
		Identity struct {
			Methods  []string `json:"methods"`
			Password struct {
				User named `json:"user"`
			} `json:"password"`
		} `json:"identity"`
		Scope struct {
			Project named `json:"project"`
		} `json:"scope"`
	} `json:"auth"`
}

type loginV2 struct {
	Auth struct {
		Project string `json:"tenantName"`
		User    struct {
			Name     string `json:"username"`
			Password string `json:"password"`
		} `json:"passwordCredentials"`
	} `json:"auth"`
}

func (c *Client) logIn(ctx context.Context) (string, error) {
	who := *c.options.Credentials
	if err := who.validate(); err != nil {
		return "", err
	}
	r := request{server: "Keystone, as " + who.String(), method: http.MethodPost, base: who.AuthURL, secret: true}
	var replyV2 struct {
		Access struct{ Token struct{ ID string } }
	}
	if who.isV2() {
		var login loginV2
		login.Auth.Project, login.Auth.User.Name, login.Auth.User.Password = who.Project, who.Username, who.Password
		r.path, r.body, r.result = "/tokens", login, &replyV2
	} else {
		var login loginV3
		login.Auth.Identity.Methods = []string{"password"}
		login.Auth.Identity.Password.User = named{who.Username, who.Password, domainOrDefault(who.UserDomain)}
		login.Auth.Scope.Project = named{Name: who.Project, Domain: domainOrDefault(who.ProjectDomain)}
		r.path, r.body = "/auth/tokens", login
	}
	ctx, cancel := shareOfTime(ctx, 1)
	defer cancel()
	answer, err := c.send(ctx, r)
	if failed, ok := errors.AsType[*requestError](err); ok && errors.Is(err, ErrNotFound) {
		failed.Kind = ErrDenied // a wrong auth-url must not pass for "the object is gone"
		if who.isV2() {
			failed.Cause = fmt.Errorf("%w; a newer Keystone has no v2.0, so try an auth-url that ends in /v3", failed.Cause)
		}
	}
	if err != nil {
		return "", err
	}
	token := answer.header.Get("X-Subject-Token")
	if who.isV2() {
		token = replyV2.Access.Token.ID
	}
	if !isToken(token) {
		return "", &requestError{r.server, r.method + " " + r.path, ErrBadReply, errors.New("it holds no token")}
	}
	return token, nil
}
