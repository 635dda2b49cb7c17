package netconf

import (
	"cmp"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"time"
)

// setFlatOnly applies the keys in flatOnly, unless a nested key overrides them.
func (c *Config) setFlatOnly(g *given) {
	if dir, err := parsePath(g.text["config-dir"]); g.has("config-dir") && !g.has("dir") && g.check("config-dir", err) {
		c.OfficialDir, c.Dir = dir, dir
		if filepath.Base(dir) == "vm" {
			c.Dir = filepath.Dir(dir)
		}
	}
	if file, err := parsePath(g.text["log-file"]); g.has("log-file") && !g.has("log.dir") && g.check("log-file", err) {
		c.LogFile = file
	}
	if !g.has("timeout") {
		c.setPolling(g)
	}
	// Releases 5.1 to 1912 have a boolean here, which names no process.
	if _, err := strconv.ParseBool(g.text["meta-plugin"]); err != nil {
		c.MetaPlugin = g.text["meta-plugin"]
	}
}

// setPolling takes the deadline to be "poll-timeout" times "poll-retries". Their defaults give
// ours. The official plugin accepts a pause of zero or less, which leaves our default in force.
func (c *Config) setPolling(g *given) {
	seconds, secondsErr := between(math.MinInt32, math.MaxInt32)(cmp.Or(g.text["poll-timeout"], "3"))
	retries, retriesErr := between(0, math.MaxInt32)(cmp.Or(g.text["poll-retries"], "20"))
	if !g.check("poll-timeout", secondsErr) || !g.check("poll-retries", retriesErr) {
		return
	}
	if total := int64(seconds) * int64(retries); total > 0 {
		c.Timeout = time.Duration(min(total, int64(maxTimeout.Seconds()))) * time.Second
	}
}

// flatOnly are the official plugin's keys that are more than another spelling.
var flatOnly = []string{"config-dir", "poll-timeout", "poll-retries", "meta-plugin", "log-file"}

// winnersOver lists the keys that override one of the official plugin's, if both are set.
func winnersOver(name string) []string {
	switch name {
	case "config-dir":
		return []string{"dir"}
	case "log-dir":
		return []string{"log.dir", "log-file"}
	case "log-file":
		return []string{"log.dir"}
	case "poll-timeout", "poll-retries":
		return []string{"timeout"}
	}
	if i := slices.IndexFunc(settings, func(s setting) bool { return s.flat == name }); i >= 0 {
		return []string{settings[i].Name}
	}
	return nil
}

// Misspelt is Unknown without the keys that only the official plugin has a use for.
func (c *Config) Misspelt() []string {
	official := []string{"contrail.mode", "contrail.network-name", "contrail.mesos-ip", "contrail.mesos-port"}
	return slices.DeleteFunc(slices.Clone(c.Unknown), func(key string) bool { return slices.Contains(official, key) })
}
