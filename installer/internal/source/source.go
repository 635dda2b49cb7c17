// Package source gets the programs that the installer places, and checks them.
package source

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/opencontrail/cni/installer/internal/disk"
	"github.com/opencontrail/cni/internal/netconf"
)

// The CNI project's plugins that we ship. Other networks use them too, so a
// working one is left alone, and ours stays after uninstall.
const (
	Loopback = "loopback"
	Portmap  = "portmap"
)

// Flags say where the programs come from. Each is fetched only once, so that --watch repairs without the network.
type Flags struct {
	Plugin             string   `placeholder:"PATH|URL" help:"The plugin (default: the one beside this program)."`
	PluginChecksum     checksum `placeholder:"SUM" help:"sha256=HEX or md5=HEX of the plugin. A URL needs one."`
	CNIArchive         string   `name:"cni-archive" placeholder:"PATH|URL" help:"A CNI release's .tgz, unpacked only if loopback is missing or broken (default: the loopback beside this program)."`
	CNIArchiveChecksum checksum `name:"cni-archive-checksum" placeholder:"SUM" help:"sha256=HEX or md5=HEX of the archive. A URL needs one."`
	ReplaceLoopback    bool     `help:"Replace even a working loopback."`
	ReplacePortmap     bool     `help:"Replace even a working portmap, such as one that is too old for host ports."`

	// Offline forbids downloads.
	Offline bool `kong:"-"`

	plugin, loopback, portmap *disk.File
	members                   []Member
}

// Check runs whether or not this node needs the sources, so that a bad
// setting shows at once and not at the first repair.
func (f *Flags) Check() error {
	switch {
	case isURL(f.Plugin) && !f.PluginChecksum.given():
		return errors.New("--plugin is a URL, so it needs --plugin-checksum sha256=HEX")
	case isURL(f.CNIArchive) && !f.CNIArchiveChecksum.given():
		return errors.New("--cni-archive is a URL, so it needs --cni-archive-checksum sha256=HEX")
	case f.CNIArchive == "" && f.CNIArchiveChecksum.given():
		return errors.New("--cni-archive-checksum needs --cni-archive")
	}
	return nil
}

// GetPlugin returns the plugin to install. If the installed copy has --plugin-checksum, it returns that, so a
// second run downloads nothing.
func (f *Flags) GetPlugin(installed string) (*disk.File, error) {
	if f.plugin == nil && f.PluginChecksum.given() {
		f.plugin, _ = getPlugin(installed, f.PluginChecksum)
	}
	if f.plugin != nil {
		return f.plugin, nil
	}
	if f.Offline && isURL(f.Plugin) {
		return nil, fmt.Errorf("%s is missing or does not match --plugin-checksum", installed)
	}
	location, err := orBesideInstaller(f.Plugin, netconf.Type)
	if err == nil {
		f.plugin, err = getPlugin(location, f.PluginChecksum)
	}
	return f.plugin, err
}

func getPlugin(location string, sum checksum) (*disk.File, error) {
	data, err := fetch(location, sum)
	if err != nil {
		return nil, fmt.Errorf("cannot get the plugin (see --plugin): %w", err)
	}
	plugin, err := asProgram(location, data)
	if err == nil && !plugin.IsBuild() {
		return nil, fmt.Errorf("%s is not a whole build of the %s plugin", redact(location), netconf.Type)
	}
	return plugin, err
}

// GetLoopback returns loopback, and whatever else its archive holds.
func (f *Flags) GetLoopback() (*disk.File, []Member, error) {
	var err error
	switch {
	case f.loopback != nil:
	case f.CNIArchive == "":
		f.loopback, err = shipped(Loopback)
	default:
		f.loopback, f.members, err = f.getArchive()
	}
	if err != nil {
		return nil, nil, fmt.Errorf("cannot get loopback (see --cni-archive): %w", err)
	}
	return f.loopback, f.members, nil
}

func (f *Flags) getArchive() (*disk.File, []Member, error) {
	archive, err := fetch(f.CNIArchive, f.CNIArchiveChecksum)
	if err != nil {
		return nil, nil, err
	}
	data, members, err := unpack(archive)
	if err != nil {
		return nil, nil, fmt.Errorf("archive %s: %w", redact(f.CNIArchive), err)
	}
	loopback, err := asWholeProgram(Loopback, f.CNIArchive, data)
	return loopback, members, err
}

// GetPortmap returns the one beside the installer.
func (f *Flags) GetPortmap() (*disk.File, error) {
	var err error
	if f.portmap == nil {
		f.portmap, err = shipped(Portmap)
	}
	return f.portmap, err
}

func shipped(name string) (*disk.File, error) {
	location, err := orBesideInstaller("", name)
	if err != nil {
		return nil, err
	}
	data, err := fetch(location, checksum{})
	if err != nil {
		return nil, err
	}
	return asWholeProgram(name, location, data)
}

func asWholeProgram(name, location string, data []byte) (*disk.File, error) {
	file, err := asProgram(location, data)
	if err == nil && !file.IsProgram() {
		return nil, fmt.Errorf("%s holds no whole %s program", redact(location), name)
	}
	return file, err
}

// asProgram refuses a program for another processor than our own, as one
// URL for all the nodes of a mixed cluster would bring.
func asProgram(location string, data []byte) (*disk.File, error) {
	self, err := elf.Open("/proc/self/exe")
	if err != nil {
		return nil, err
	}
	defer self.Close()
	if other, err := elf.NewFile(bytes.NewReader(data)); err == nil && other.Machine != self.Machine {
		return nil, fmt.Errorf("%s: built for %v, but this node is %v", redact(location), other.Machine, self.Machine)
	}
	return disk.New(data, disk.ProgramMode), nil
}

// orBesideInstaller looks past a package's symlink in PATH, because on Linux
// os.Executable has resolved it.
func orBesideInstaller(given, name string) (string, error) {
	if given != "" {
		return given, nil
	}
	self, err := os.Executable()
	return filepath.Join(filepath.Dir(self), name), err
}
