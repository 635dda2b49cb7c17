package netconf

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const maxTimeout = 24 * time.Hour

// The longest lists that a config may hold. Each item can cost a call a request.
const (
	maxAPIAddresses   = 16
	maxSecurityGroups = 64
)

func setAPIAddresses(c *Config, text string) error {
	if strings.ContainsAny(text, "/@") {
		// The value is not quoted, because a URL can hold a password.
		return errors.New(`give HOST or HOST:PORT, not a URL; for HTTPS set "apiserver.tls"`)
	}
	items, err := parseList(text, maxAPIAddresses)
	if err != nil {
		return err
	}
	for _, item := range items {
		address, err := parseAddress(item, c.APIServer.Port)
		if err != nil {
			return err
		}
		c.APIServer.Addresses = append(c.APIServer.Addresses, address)
	}
	return nil
}

func setIntrospect(c *Config, text string) (err error) {
	if isOff(text) {
		c.Introspect = ""
		return nil
	}
	if strings.ContainsAny(text, "/@") {
		return errors.New("give PORT, HOST or HOST:PORT, not a URL; TLS is detected")
	}
	if _, notPort := strconv.ParseFloat(text, 64); notPort == nil {
		text = net.JoinHostPort(c.VRouter.IP, text)
	}
	c.Introspect, err = parseAddress(text, 8085)
	return err
}

func setNetwork(c *Config, text string) (err error) {
	if c.Network, err = parseFQName(text); err == nil {
		c.Project = slices.Clone(c.Network[:2])
	}
	return err
}

func setProject(c *Config, text string) error {
	if c.Network == nil {
		return errors.New(`needs "network"; a Kubernetes manager chooses its pods' project itself`)
	}
	c.Project = split(text, ":")
	if len(c.Project) != 2 || strings.Count(text, ":") != 1 {
		return fmt.Errorf("%.80q is not of the form domain:project", text)
	}
	return nil
}

func setSecurityGroups(c *Config, text string) error {
	if c.Network == nil {
		return errors.New(`needs "network"; a Kubernetes manager chooses its pods' groups itself`)
	}
	items, err := parseList(text, maxSecurityGroups)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(items, func(item string) bool { return strings.EqualFold(item, "none") }) {
		if len(items) > 1 {
			return errors.New("none cannot stand beside a group; give a group of that name as domain:project:none")
		}
		c.Unfiltered = true
		return nil
	}
	for _, item := range items {
		if !strings.Contains(item, ":") {
			c.SecurityGroups = append(c.SecurityGroups, slices.Concat(c.Project, []string{item}))
			continue
		}
		group, err := parseFQName(item)
		if err != nil {
			return err
		}
		c.SecurityGroups = append(c.SecurityGroups, group)
	}
	return nil
}

func setGatewayWait(c *Config, text string) (err error) {
	if strings.EqualFold(text, "auto") {
		c.GatewayWait = UntilAnswered
		return nil
	}
	if isOff(text) {
		text = "0"
	}
	c.GatewayWait, err = parseTime(text)
	if err != nil || c.GatewayWait < 0 || c.GatewayWait > maxTimeout {
		return fmt.Errorf(`%.80q is not auto, off or a time up to 24h, such as "2s"`, text)
	}
	return nil
}

func setTimeout(c *Config, text string) error {
	timeout, err := parseTime(text)
	if err != nil || timeout <= 0 || timeout > maxTimeout {
		return fmt.Errorf(`%.80q is not a time above zero and up to 24h, such as "60s"`, text)
	}
	c.Timeout = timeout
	return nil
}

func setLogLevel(c *Config, text string) error {
	verbosity, err := strconv.ParseUint(text, 10, 32)
	switch {
	case err == nil && verbosity >= 5:
		c.LogLevel = slog.LevelDebug
	case err == nil:
		c.LogLevel = slog.LevelInfo
	case strings.EqualFold(text, "warning"):
		c.LogLevel = slog.LevelWarn
	case c.LogLevel.UnmarshalText([]byte(text)) != nil:
		return fmt.Errorf("%.80q is not debug, info, warn, error or a verbosity number", text)
	}
	return nil
}

func setLogDir(c *Config, text string) error {
	dir, err := parsePath(text)
	c.LogFile = filepath.Join(dir, "opencontrail.log")
	return err
}
