package contrailsim

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// cloudAdmin owns what no project does.
const cloudAdmin = "cloud-admin"

// Rules are the RBAC rules for members: for an object type, "ref-update" or
// "obj-perms", the letters of "CRUD" that they may use.
type Rules map[string]string

// SetRules puts the config API into aaa_mode rbac. With nil, as at the start,
// the mode is cloud-admin, which refuses every member.
func (k *Keystone) SetRules(rules Rules) {
	k.tokensMu.Lock()
	defer k.tokensMu.Unlock()
	k.rules = maps.Clone(rules)
}

// Share lets the members of a project read an object and refer to it.
func (s *Sim) Share(kind, name, project string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	o := s.store.find(kind, qualify(name)...)
	if o == nil {
		return fmt.Errorf("no %s named %s", kind, name)
	}
	o.sharedWith = append(o.sharedWith, ownerID(s.store.ensureProject(defaultDomain, project).id))
	return nil
}

// caller is the user behind a request. The zero value is an admin.
type caller struct {
	Credentials
	owner string // the token's project
	rules Rules
}

// ownerID spells a project's uuid as Keystone does.
func ownerID(id string) string {
	if id == cloudAdmin {
		return id
	}
	return strings.ReplaceAll(id, "-", "")
}

// ownerOf returns the owner that a token for this project stands for, or "".
func (s *Sim) ownerOf(projectName string) string {
	project := s.store.find(kindProject, defaultDomain, projectName)
	if project == nil {
		return ""
	}
	return ownerID(project.id)
}

func (c caller) isAdmin() bool { return !c.Member && !c.ReadOnly }

func (c caller) roles() []string {
	switch {
	case c.isAdmin():
		return []string{"admin"}
	case c.ReadOnly:
		return []string{"reader", "member", "observer"}
	}
	return []string{"reader", "member"}
}

func (c caller) checkRule(method, kind string) *reply {
	letter := map[string]string{http.MethodPost: "C", http.MethodGet: "R", http.MethodPut: "U", http.MethodDelete: "D"}[method]
	if c.isAdmin() || c.ReadOnly && method == http.MethodGet || strings.Contains(c.rules[kind], letter) {
		return nil
	}
	return refusal(http.StatusForbidden, "Permission Denied for %s as %s to %s %s in %s", c.User, pythonList(c.roles()), letter, kind, c.Project)
}

func (c caller) mayWrite(o *object) bool { return c.isAdmin() || ownerID(o.owner) == c.owner }

// mayLink counts a routing instance as part of its network.
func (c caller) mayLink(o *object) bool {
	return c.mayWrite(o) || o.isSharedWithAll() || slices.Contains(o.sharedWith, c.owner) || o.kind == kindRoutingInstance && c.mayLink(o.parent)
}

func (c caller) mayRead(o *object) bool { return c.ReadOnly || c.mayLink(o) }

func (c caller) denied(operation string, o *object) reply {
	return apiError(http.StatusForbidden,
		"Permission Denied for %[6]s to %[1]s operation in domain '%[2]s' and project '%[3]s' "+
			"RBAC: %[4]s doesn't have %[1]s permission in project '%[5]s'",
		operation, defaultDomain, c.Project, c.User, strings.ReplaceAll(o.owner, "-", ""), pythonList(c.roles()))
}
