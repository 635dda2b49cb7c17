package install

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/opencontrail/cni/installer/internal/disk"
	"github.com/opencontrail/cni/installer/internal/plan"
	"github.com/opencontrail/cni/installer/internal/source"
	"github.com/opencontrail/cni/internal/hostport"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/program"
)

const probeTimeout = 10 * time.Second

// planPrograms places portmap first, so that an older one in the archive does not take its place.
func (i *installation) planPrograms() error {
	if err := i.planPortmap(); err != nil {
		return err
	}
	if err := i.planLoopback(); err != nil {
		return err
	}
	i.reviewPortmap()
	return i.planPlugin()
}

func (i *installation) planPlugin() error {
	plugin, err := i.setup.Sources.GetPlugin(i.bin.Join(netconf.Type))
	if err != nil {
		return err
	}
	i.placePlugin(netconf.Type, plugin)
	// Even one that was there already is listed, or the next run would take it for an earlier release's.
	i.bin.Listed.Placed[netconf.Type] = []string{plugin.Checksum()}
	// kube-manager reads only the network attachments of the official type, so
	// that name has to be served even where nothing is replaced.
	const name = netconf.OfficialType
	switch official := i.bin.Look(name); {
	case !i.setup.ReplaceOfficial && official == nil && disk.IsReadOnly(i.bin.Dir):
		// The plugin may have come with the node's image, and the default network needs no more.
		i.plan.Warnf("%s is missing and its folder is read-only, so network attachments of that type will fail", i.bin.Join(name))
	case i.setup.ReplaceOfficial, official == nil, official.IsBuild(), official.IsStartOf(plugin):
		i.placePlugin(name, plugin)
	case !official.IsOtherProgram():
		i.plan.Warnf("%s is not a whole program, and stays in case its installer is still copying it; if none is, remove it", i.bin.Join(name))
	}
	return nil
}

// placePlugin keeps the site's newest program of that name. Any build of this plugin
// counts as ours, whoever placed it.
func (i *installation) placePlugin(name string, plugin *disk.File) {
	if i.bin.Look(name).IsOtherProgram() {
		ending := plan.DisplacedExt
		if i.setup.ReplaceOfficial {
			ending = plan.OfficialExt
		}
		i.bin.KeepNewest(name, ending)
	}
	i.bin.Place(name, plugin)
}

func (i *installation) planLoopback() error {
	sources := &i.setup.Sources
	fault := i.faultOf(source.Loopback)
	if fault == nil && !sources.ReplaceLoopback {
		i.bin.RemoveTemp(source.Loopback)
		return nil
	}
	if sources.Offline && sources.CNIArchive != "" {
		if fault == nil {
			return nil // only the archive could tell whether this one came from it
		}
		return fmt.Errorf("%s: %w", i.bin.Join(source.Loopback), fault)
	}
	loopback, members, err := sources.GetLoopback()
	if err != nil {
		return err
	}
	// Loopback comes last, so that the next run finishes an interrupted unpacking.
	for _, member := range members {
		if !i.bin.Has(member.Name) && !i.bin.Touches(member.Name) {
			i.bin.Write(member.Name, member.File, "not there yet")
		}
	}
	i.placeShared(source.Loopback, loopback)
	return nil
}

// planPortmap goes on without one where it has none or cannot write it, since only host ports need it.
func (i *installation) planPortmap() error {
	replace := i.setup.Sources.ReplacePortmap
	if !replace && (i.faultOf(source.Portmap) == nil || disk.IsReadOnly(i.bin.Dir)) {
		i.bin.RemoveTemp(source.Portmap)
		return nil
	}
	portmap, err := i.setup.Sources.GetPortmap()
	if errors.Is(err, fs.ErrNotExist) && !replace {
		return nil
	} else if err != nil {
		return fmt.Errorf("cannot get %s: %w", source.Portmap, err)
	}
	i.placeShared(source.Portmap, portmap)
	return nil
}

// placeShared keeps a copy of the site's program, if that is worth having.
func (i *installation) placeShared(name string, want *disk.File) {
	if i.bin.Look(name).IsOtherProgram() {
		i.bin.Replace(name, want)
	} else {
		i.bin.Place(name, want)
	}
}

// faultOf says what is wrong with one of the node's shared plugins.
func (i *installation) faultOf(name string) error {
	_, err := program.Versions(context.Background(), i.node.View, i.bin.OnNode(name))
	if errors.Is(err, program.ErrCannotRunHere) {
		return nil
	}
	return err
}

// reviewPortmap warns of a portmap that stays, and with which no host port would work.
func (i *installation) reviewPortmap() {
	const name, effect = source.Portmap, "so a pod with a host port cannot start"
	if i.bin.Touches(name) {
		return
	}
	if fault := i.faultOf(name); fault != nil {
		i.plan.Warnf("%s: %v, %s; that takes a %s beside this program, and a folder that it can write", i.bin.Join(name), fault, effect, name)
	} else if i.isPortmapTooOld() {
		i.plan.Warnf("%s is older than 1.2.0, %s; pass --replace-portmap", i.bin.Join(name), effect)
	}
}

// portmapProbe is the result of running a portmap, which --watch does only once for each.
type portmapProbe struct {
	checksum string
	tooOld   bool
}

func (i *installation) isPortmapTooOld() bool {
	_, portmap := i.bin.Peek(source.Portmap)
	path, err := i.node.Reach(i.bin.OnNode(source.Portmap))
	if portmap == nil || err != nil {
		return false
	}
	last := &i.setup.lastPortmap
	if last.checksum != portmap.Checksum() {
		ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
		defer cancel()
		last.checksum = portmap.Checksum()
		last.tooOld = errors.Is(hostport.CheckKnowsMasqAll(ctx, path), hostport.ErrTooOld)
	}
	return last.tooOld
}
