package contrailsim

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"
)

// Credentials are the one account that Keystone knows.
type Credentials struct {
	User, Password, Project string
	Domain                  string        // of the user and the project; default "Default"
	Lifetime                time.Duration // of a token; default an hour
	Port                    string        // on the config API's first address; default 5000
}

// Keystone issues the tokens that the config API demands, over v2 and v3.
type Keystone struct {
	*Server
	account Credentials

	tokensMu sync.Mutex
	tokens   map[string]time.Time
}

func startKeystone(account Credentials, api *Server) (*Keystone, error) {
	host, _, err := net.SplitHostPort(api.Addr())
	if err != nil {
		return nil, err
	}
	account.Domain = cmp.Or(account.Domain, "Default")
	account.Lifetime = cmp.Or(account.Lifetime, time.Hour)
	k := &Keystone{account: account, tokens: map[string]time.Time{}}
	k.Server = &Server{addrs: []string{net.JoinHostPort(host, cmp.Or(account.Port, "5000"))}, handle: k.route, tls: api.tls}
	return k, k.Start()
}

// URL returns Keystone's root, to which "/v3" or "/v2.0" is appended.
func (k *Keystone) URL() string {
	if k.tls != nil {
		return "https://" + k.Addr()
	}
	return "http://" + k.Addr()
}

// ExpireTokens makes the config API refuse every token issued so far.
func (k *Keystone) ExpireTokens() {
	k.tokensMu.Lock()
	defer k.tokensMu.Unlock()
	clear(k.tokens)
}

func (k *Keystone) accepts(token string) bool {
	k.tokensMu.Lock()
	defer k.tokensMu.Unlock()
	return time.Now().Before(k.tokens[token])
}

func (k *Keystone) issue() (token, expires string) {
	k.tokensMu.Lock()
	defer k.tokensMu.Unlock()
	token = rand.Text()
	k.tokens[token] = time.Now().Add(k.account.Lifetime)
	return token, k.tokens[token].UTC().Format(time.RFC3339)
}

func (k *Keystone) route(req Request) reply {
	switch {
	case req.Method == http.MethodPost && req.Path == "/v2.0/tokens":
		return k.loginV2(req.Body)
	case req.Method == http.MethodPost && req.Path == "/v3/auth/tokens":
		return k.loginV3(req.Body)
	}
	return keystoneError(http.StatusNotFound)
}

func keystoneError(status int) reply {
	type problem struct {
		Code  int    `json:"code"`
		Title string `json:"title"`
	}
	return jsonReply(status, map[string]problem{"error": {status, http.StatusText(status)}})
}

func (k *Keystone) loginV2(body []byte) reply {
	var req struct {
		Auth struct {
			TenantName          string
			PasswordCredentials struct{ Username, Password string }
		}
	}
	if json.Unmarshal(body, &req) != nil {
		return keystoneError(http.StatusBadRequest)
	}
	user := req.Auth.PasswordCredentials
	if user.Username != k.account.User || user.Password != k.account.Password || req.Auth.TenantName != k.account.Project {
		return keystoneError(http.StatusUnauthorized)
	}
	token, expires := k.issue()
	return jsonReply(http.StatusOK, map[string]properties{"access": {"token": encode(map[string]string{"id": token, "expires": expires})}})
}

func (k *Keystone) loginV3(body []byte) reply {
	type named struct {
		Name, Password string
		Domain         struct{ Name string }
	}
	var req struct {
		Auth struct {
			Identity struct {
				Methods  []string
				Password struct{ User named }
			}
			Scope struct{ Project named }
		}
	}
	if json.Unmarshal(body, &req) != nil || !slices.Contains(req.Auth.Identity.Methods, "password") {
		return keystoneError(http.StatusBadRequest)
	}
	user, project := req.Auth.Identity.Password.User, req.Auth.Scope.Project
	if user.Name != k.account.User || user.Password != k.account.Password || project.Name != k.account.Project ||
		user.Domain.Name != k.account.Domain || project.Domain.Name != k.account.Domain {
		return keystoneError(http.StatusUnauthorized)
	}
	token, expires := k.issue()
	r := jsonReply(http.StatusCreated, map[string]properties{"token": {"expires_at": encode(expires)}})
	r.header.Set("X-Subject-Token", token)
	return r
}
