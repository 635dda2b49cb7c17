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

// Credentials are an account that Keystone knows.
type Credentials struct {
	User, Password, Project string
	Domain                  string        // of the user and the project; default "Default"
	Lifetime                time.Duration // of a token; default an hour
	Port                    string        // on the config API's first address; default 5000
	V2                      bool          // also serve v2.0, which Keystone 22 does not
	Member                  bool          // the user is no admin: see SetRules
	ReadOnly                bool          // the user is a Member who also has the global_read_only_role
}

// Keystone issues the tokens that the config API demands, over v2 and v3.
type Keystone struct {
	*Server
	account Credentials // the first, whose domain, lifetime and protocols hold for all

	tokensMu sync.Mutex
	accounts []Credentials
	tokens   map[string]session
	rules    Rules
}

type session struct {
	Credentials
	expires time.Time
}

func startKeystone(account Credentials, api *Server) (*Keystone, error) {
	host, _, err := net.SplitHostPort(api.Addr())
	if err != nil {
		return nil, err
	}
	account.Domain = cmp.Or(account.Domain, "Default")
	account.Lifetime = cmp.Or(account.Lifetime, time.Hour)
	k := &Keystone{account: account, accounts: []Credentials{account}, tokens: map[string]session{}}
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

// AddAccount adds a user. Only its name, password, project, Member and ReadOnly count.
func (k *Keystone) AddAccount(account Credentials) {
	k.tokensMu.Lock()
	defer k.tokensMu.Unlock()
	k.accounts = append(k.accounts, account)
}

// identify says whose token this is. Without Keystone, everybody is an admin.
func (k *Keystone) identify(token string) (who caller, known bool) {
	if k == nil {
		return caller{}, true
	}
	k.tokensMu.Lock()
	defer k.tokensMu.Unlock()
	return caller{Credentials: k.tokens[token].Credentials, rules: k.rules}, time.Now().Before(k.tokens[token].expires)
}

// issue returns no token unless there is such an account.
func (k *Keystone) issue(user, password, project string) (token, expires string) {
	k.tokensMu.Lock()
	defer k.tokensMu.Unlock()
	for _, account := range k.accounts {
		if account.User == user && account.Password == password && account.Project == project {
			token = rand.Text()
			k.tokens[token] = session{account, time.Now().Add(k.account.Lifetime)}
			return token, k.tokens[token].expires.UTC().Format(time.RFC3339)
		}
	}
	return "", ""
}

func (k *Keystone) route(req Request) reply {
	switch {
	case req.Method == http.MethodPost && req.Path == "/v2.0/tokens" && k.account.V2:
		return k.loginV2(req.Body)
	case req.Method == http.MethodPost && req.Path == "/v3/auth/tokens":
		return k.loginV3(req.Body)
	}
	return reply{http.StatusNotFound, http.Header{"Content-Type": {"text/html; charset=utf-8"}}, "<!doctype html>\n<title>404 Not Found</title>\n"}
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
	token, expires := k.issue(user.Username, user.Password, req.Auth.TenantName)
	if token == "" {
		return keystoneError(http.StatusUnauthorized)
	}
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
	token, expires := k.issue(user.Name, user.Password, project.Name)
	if token == "" || user.Domain.Name != k.account.Domain || project.Domain.Name != k.account.Domain {
		return keystoneError(http.StatusUnauthorized)
	}
	r := jsonReply(http.StatusCreated, map[string]properties{"token": {"expires_at": encode(expires)}})
	r.header.Set("X-Subject-Token", token)
	return r
}
