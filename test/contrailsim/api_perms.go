package contrailsim

import (
	"net/http"
	"net/url"
)

// objPerms answers GET /obj-perms, which tells a caller what it may do.
type objPerms struct {
	TokenInfo      *tokenInfo `json:"token_info"`
	CloudAdmin     bool       `json:"is_cloud_admin_role"`
	GlobalReadOnly bool       `json:"is_global_read_only_role"`
	Permissions    *string    `json:"permissions,omitempty"`
}

// tokenInfo is a part of what Keystone v3 says of a token.
type tokenInfo struct {
	Token struct {
		User    keystoneName   `json:"user"`
		Project keystoneName   `json:"project"`
		Roles   []keystoneName `json:"roles"`
	} `json:"token"`
}

type keystoneName struct {
	ID   string `json:"id,omitempty"`
	Name string `json:"name"`
}

func (s *Sim) serveObjPerms(who caller, req Request) reply {
	if s.Keystone == nil {
		return jsonReply(http.StatusOK, objPerms{Permissions: new("RWX")})
	}
	// The default rules do not open this page to members.
	if refused := who.checkRule(req.Method, "obj-perms"); refused != nil {
		return *refused
	}
	subject := who
	if s.Release == R32 { // it describes the token in a header of its own
		token := req.Header.Get("X-User-Token")
		if token == "" {
			return apiError(http.StatusBadRequest, "User token needed for validation")
		}
		var known bool
		subject, known = s.Keystone.identify(token)
		if !known {
			return apiError(http.StatusForbidden, " Permission denied")
		}
		subject.owner = s.ownerOf(subject.Project)
	}
	answer := objPerms{TokenInfo: subject.tokenInfo(), CloudAdmin: subject.isAdmin(), GlobalReadOnly: subject.ReadOnly}
	query, _ := url.ParseQuery(req.Query)
	if query.Has("uuid") {
		answer.Permissions = new(who.permissionsOn(s.store.byID[query.Get("uuid")]))
	}
	return jsonReply(http.StatusOK, answer)
}

func (c caller) tokenInfo() *tokenInfo {
	info := &tokenInfo{}
	info.Token.User = keystoneName{Name: c.User}
	info.Token.Project = keystoneName{ID: c.owner, Name: c.Project}
	for _, role := range c.roles() {
		info.Token.Roles = append(info.Token.Roles, keystoneName{Name: role})
	}
	return info
}

// permissionsOn ignores the global read-only role, as the real server does here.
func (c caller) permissionsOn(o *object) string {
	switch {
	case c.isAdmin(), o != nil && c.mayWrite(o):
		return "RWX"
	case o != nil && c.mayLink(o):
		return "RX"
	}
	return ""
}
