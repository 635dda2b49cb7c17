package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/opencontrail/cni/internal/netconf"
)

// sources say where the binaries come from.
type sources struct {
	Plugin             string   `placeholder:"PATH|URL" help:"The plugin (default: the one beside this program)."`
	PluginChecksum     checksum `placeholder:"SUM" help:"sha256=HEX or md5=HEX of the plugin. A URL needs one."`
	CNIArchive         string   `name:"cni-archive" placeholder:"PATH|URL" help:"A CNI release's .tgz, unpacked only if loopback is missing or broken (default: the loopback beside this program)."`
	CNIArchiveChecksum checksum `name:"cni-archive-checksum" placeholder:"SUM" help:"sha256=HEX or md5=HEX of the archive. A URL needs one."`
	ReplaceLoopback    bool     `help:"Replace even a working loopback."`
	ReplacePortmap     bool     `help:"Replace even a working portmap, such as one that is too old for host ports."`

	offline bool
	fetched map[string][]byte
}

// check runs whether or not this node needs the sources, so that a bad
// setting shows at once and not at the first repair.
func (s *sources) check() error {
	switch {
	case isURL(s.Plugin) && !s.PluginChecksum.given():
		return errors.New("--plugin is a URL, so it needs --plugin-checksum sha256=HEX")
	case isURL(s.CNIArchive) && !s.CNIArchiveChecksum.given():
		return errors.New("--cni-archive is a URL, so it needs --cni-archive-checksum sha256=HEX")
	case s.CNIArchive == "" && s.CNIArchiveChecksum.given():
		return errors.New("--cni-archive-checksum needs --cni-archive")
	}
	return nil
}

func (s *sources) plugin(n *node) (*file, error) {
	installed, err := inspect(n.plugin())
	if err != nil {
		return nil, err
	}
	// A copy that has the checksum is as good as the source, and spares
	// reruns and probes the download.
	if s.PluginChecksum.given() && installed.isOurs() && s.PluginChecksum.verify(installed.data) == nil {
		return &file{data: installed.data, mode: programMode}, nil
	}
	if s.offline && isURL(s.Plugin) {
		return nil, fmt.Errorf("%s is missing or does not match --plugin-checksum", n.plugin())
	}
	location := s.Plugin
	if location == "" {
		if location, err = besideInstaller(netconf.Type); err != nil {
			return nil, err
		}
	}
	data, err := s.fetch(location, s.PluginChecksum)
	if err != nil {
		return nil, fmt.Errorf("cannot get the plugin (see --plugin): %w", err)
	}
	plugin := &file{data: data, mode: programMode}
	if !plugin.isOurs() {
		return nil, fmt.Errorf("%s is not a whole build of the %s plugin", redact(location), netconf.Type)
	}
	if err := checkMachine(data); err != nil {
		return nil, fmt.Errorf("%s: %w", redact(location), err)
	}
	return plugin, nil
}

// standardPlugins returns loopback, and whatever else its archive holds.
func (s *sources) standardPlugins() (loopback *file, others []member, err error) {
	const cannotGet = "cannot get loopback (see --cni-archive): %w"
	if s.CNIArchive == "" {
		if loopback, err = s.shipped(loopbackName); err != nil {
			return nil, nil, fmt.Errorf(cannotGet, err)
		}
		return loopback, nil, nil
	}
	data, err := s.fetch(s.CNIArchive, s.CNIArchiveChecksum)
	if err != nil {
		return nil, nil, fmt.Errorf(cannotGet, err)
	}
	if data, others, err = unpack(data); err != nil {
		return nil, nil, fmt.Errorf("archive %s: %w", redact(s.CNIArchive), err)
	}
	loopback, err = asProgram(loopbackName, s.CNIArchive, data)
	return loopback, others, err
}

// shipped returns one of the shared plugins from beside the installer.
func (s *sources) shipped(name string) (*file, error) {
	location, err := besideInstaller(name)
	if err != nil {
		return nil, err
	}
	data, err := s.fetch(location, checksum{})
	if err != nil {
		return nil, err
	}
	return asProgram(name, location, data)
}

// asProgram refuses data that this node could not run.
func asProgram(name, location string, data []byte) (*file, error) {
	if !isWhole(data) {
		return nil, fmt.Errorf("%s holds no whole %s program", redact(location), name)
	}
	if err := checkMachine(data); err != nil {
		return nil, fmt.Errorf("%s: %w", redact(location), err)
	}
	return &file{data: data, mode: programMode}, nil
}

// fetch reads each source once, so that --watch repairs without the network.
func (s *sources) fetch(location string, sum checksum) ([]byte, error) {
	if data, ok := s.fetched[location]; ok {
		return data, nil
	}
	read := readSource
	if isURL(location) {
		read = download
	}
	data, err := read(location)
	if err == nil && sum.given() {
		err = sum.verify(data)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", redact(location), err)
	}
	if s.fetched == nil {
		s.fetched = map[string][]byte{}
	}
	s.fetched[location] = data
	return data, nil
}

// besideInstaller looks past a package's symlink in PATH, because on Linux
// os.Executable has resolved it.
func besideInstaller(name string) (string, error) {
	self, err := os.Executable()
	return filepath.Join(filepath.Dir(self), name), err
}
