package netconf

import (
	"fmt"
	"net"
	"net/netip"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

func between(low, high int) func(string) (int, error) {
	return func(text string) (int, error) {
		n, err := strconv.Atoi(strings.TrimSuffix(text, ".0")) // as some template engines write a number
		if err != nil || n < low || n > high {
			return 0, fmt.Errorf("%.80q is not a whole number from %d to %d", text, low, high)
		}
		return n, nil
	}
}

func parsePort(text string) (int, error) { return between(1, 65535)(text) }

func oneOf[T ~string](choices ...T) func(string) (T, error) {
	return func(text string) (T, error) {
		if choice := T(strings.ToLower(text)); slices.Contains(choices, choice) {
			return choice, nil
		}
		return "", fmt.Errorf("%.80q is not one of %q", text, choices)
	}
}

func parseBool(text string) (bool, error) {
	value, err := strconv.ParseBool(text)
	if err != nil {
		return false, fmt.Errorf("%.80q is neither true nor false", text)
	}
	return value, nil
}

func parsePath(text string) (string, error) {
	if !filepath.IsAbs(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return "", fmt.Errorf("%.80q is not an absolute path", text)
	}
	return filepath.Clean(text), nil
}

func parseName(text string) (string, error) {
	if text == "" || strings.ContainsAny(text, ":/") || strings.ContainsFunc(text, unicode.IsControl) {
		return "", fmt.Errorf("%.80q is not a name: it is empty, or holds a colon, a slash or a control character", text)
	}
	return text, nil
}

func parseLinkName(text string) (string, error) {
	if len(text) > 15 || strings.ContainsAny(text, ":/") || strings.ContainsFunc(text, unicode.IsSpace) {
		return "", fmt.Errorf("%.80q is not a link's name: at most 15 bytes, with no slash, colon or space", text)
	}
	return text, nil
}

func parseFQName(text string) ([]string, error) {
	parts := split(text, ":")
	if len(parts) != 3 || strings.Count(text, ":") != 2 {
		return nil, fmt.Errorf("%.80q is not of the form domain:project:name", text)
	}
	return parts, nil
}

func parseHost(text string) (string, error) {
	if addr, err := netip.ParseAddr(strings.Trim(text, "[]")); err == nil && addr.Zone() == "" {
		return addr.String(), nil
	}
	const letters, digits = "abcdefghijklmnopqrstuvwxyz-_", "0123456789."
	// Digits and dots alone are a mistyped address, not a name to resolve.
	if lower := strings.ToLower(text); strings.Trim(lower, letters+digits) != "" || strings.Trim(lower, digits) == "" {
		return "", fmt.Errorf("%.80q is neither an IP address nor a host name", text)
	}
	return text, nil
}

func parseList(text string, limit int) ([]string, error) {
	items := split(text, ",")
	if len(items) > limit {
		return nil, fmt.Errorf("it lists %d items, more than the limit of %d", len(items), limit)
	}
	return items, nil
}

// parseAddress turns HOST or HOST:PORT into the latter.
func parseAddress(text string, defaultPort int) (string, error) {
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host, port = text, strconv.Itoa(defaultPort)
	}
	if host, err = parseHost(host); err != nil {
		return "", err
	}
	number, err := parsePort(port)
	if err != nil {
		return "", fmt.Errorf("the port of %s: %w", host, err)
	}
	return net.JoinHostPort(host, strconv.Itoa(number)), nil
}

// isOff also takes false, which is what YAML makes of a bare off.
func isOff(text string) bool {
	return strings.EqualFold(text, "off") || strings.EqualFold(text, "false")
}

// parseTime takes a bare number as seconds.
func parseTime(text string) (time.Duration, error) {
	if _, notBare := strconv.ParseFloat(text, 64); notBare == nil {
		text += "s"
	}
	return time.ParseDuration(text)
}

// split cuts text at each separator, and drops spaces and empty items.
func split(text, separator string) []string {
	var items []string
	for item := range strings.SplitSeq(text, separator) {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
