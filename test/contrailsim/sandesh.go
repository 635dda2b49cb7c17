package contrailsim

import (
	"fmt"
	"html"
	"strings"
)

// The agent's introspect pages are XML in the format of Sandesh, Contrail's library for them.

func element(name, kind, content string) string {
	return fmt.Sprintf("<%s type=%q>%s</%s>", name, kind, content, name)
}

func text(name, value string) string { return element(name, "string", html.EscapeString(value)) }

func number(name, kind string, value int) string { return element(name, kind, fmt.Sprint(value)) }

func boolean(name string, value bool) string { return element(name, "bool", fmt.Sprint(value)) }

func list(name, item string, entries ...string) string {
	var content strings.Builder
	for _, entry := range entries {
		fmt.Fprintf(&content, "<%s>%s</%s>", item, entry, item)
	}
	return element(name, "list", fmt.Sprintf(`<list type="struct" size="%d">%s</list>`, len(entries), &content))
}

func paged(response, content string) string {
	return element("__"+response+"_list", "slist", element(response, "sandesh", content)+element("Pagination", "sandesh", ""))
}

func record(name, kind, content string) string {
	return element(name, "struct", "<"+kind+">"+content+"</"+kind+">")
}
