// Package adopt writes the manifest for what an earlier release installed, which kept none.
// No other code knows the marks by which those releases told their own files.
package adopt

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/opencontrail/cni/installer/internal/config"
	"github.com/opencontrail/cni/installer/internal/disk"
	"github.com/opencontrail/cni/installer/internal/node"
	"github.com/opencontrail/cni/installer/internal/plan"
	"github.com/opencontrail/cni/installer/internal/source"
	"github.com/opencontrail/cni/internal/netconf"
)

// folderListName is a file beside the programs. It named the config folders that were
// installed with them, one a line, unless both were the usual ones.
const folderListName = ".opencontrail.conf-dirs"

// Start returns a plan whose manifest also lists what an earlier release installed, and which removes
// that release's marks. chain is --chain, since the first release did not mark those entries.
func Start(n *node.Node, chain []string) (*plan.Plan, error) {
	p, err := plan.New(n)
	if err != nil || n.Role == node.RolePodman {
		return p, err
	}
	// The plugin may also be in a folder that --bin-dir no longer names.
	dirs := []string{n.BinDir}
	for _, dir := range append([]string{node.UsualBinDir}, n.Runtime.BinDirs...) {
		if !n.IsAmong(dir, dirs) && n.HasPlugin(dir) {
			dirs = append(dirs, dir)
		}
	}
	for _, dir := range dirs {
		if bin := p.Folder(dir); isUnlistedInstall(bin) {
			adoptInstall(p, bin, chain)
		}
	}
	p.Settle()
	removeMarks(p)
	return p, p.Err()
}

// isUnlistedInstall reports whether the folder has our plugin, or the copies that we keep, though the manifest
// does not list them. That is also so on a node that has gone back to an earlier release, whose installer
// replaced the plugin and left the manifest as it was.
func isUnlistedInstall(bin *plan.Folder) bool {
	if plugin, _ := bin.Peek(netconf.Type); plugin.IsBuild() {
		return !bin.Placed(netconf.Type)
	}
	return bin.Listed.IsEmpty() && slices.ContainsFunc([]string{netconf.Type, netconf.OfficialType}, func(name string) bool {
		file, _ := bin.Peek(name)
		return file.IsBuild() || bin.Has(name+plan.DisplacedExt) || bin.Has(name+plan.OfficialExt)
	})
}

func adoptInstall(p *plan.Plan, bin *plan.Folder, chain []string) {
	for _, name := range []string{netconf.Type, netconf.OfficialType} {
		if file := bin.Look(name); file.IsBuild() {
			bin.Listed.Placed[name] = []string{file.Checksum()}
		}
		adoptCopy(bin, name, name+plan.DisplacedExt)
		adoptCopy(bin, name, name+plan.OfficialExt)
	}
	adoptByReceipt(bin, source.Loopback, source.Portmap)
	for _, dir := range confDirsOf(p, bin) {
		conf := p.Folder(dir)
		adoptConfigs(conf, bin, chain)
		adoptByReceipt(p.Folder(conf.OnNode(node.SecretsDir)), config.SecretNames...)
	}
	adoptMaster(p)
}

// confDirsOf lists the folders whose configs may have been installed with these programs.
func confDirsOf(p *plan.Plan, bin *plan.Folder) (dirs []string) {
	if list := bin.Look(folderListName); list != nil {
		dirs = strings.FieldsFunc(string(list.Data), func(r rune) bool { return r == '\n' })
	}
	if p.Node.Same(bin.Path, p.Node.BinDir) {
		dirs = append(dirs, p.Node.ConfDir)
	}
	return append(dirs, p.Node.UsualConfDirs(bin.Path)...)
}

// adoptCopy notes in the manifest that kept is the site's file, which ours displaced from name.
// If kept is only a copy of our own file, it is removed instead.
func adoptCopy(folder *plan.Folder, name, kept string) {
	switch file, _ := folder.Peek(kept); {
	case file == nil:
	case slices.Contains(folder.Listed.Placed[name], file.Checksum()):
		folder.Remove(kept, "ours, which an earlier release took for the site's")
	default:
		folder.Listed.Kept[name] = kept
	}
}

// A receipt beside a secret or a shared plugin held the checksum of what was placed.
func receiptOf(name string) string { return "." + name + ".placed" }

func adoptByReceipt(folder *plan.Folder, names ...string) {
	for _, name := range names {
		adoptCopy(folder, name, name+plan.DisplacedExt)
		receipt := folder.Look(receiptOf(name))
		if receipt == nil || !folder.Has(name) {
			continue
		}
		file := folder.Look(name)
		data, err := file.Content()
		if err == nil && bytes.Contains(receipt.Data, fmt.Appendf(nil, "%x\n", sha256.Sum256(data))) {
			folder.Listed.Placed[name] = []string{file.Checksum()}
		}
	}
}

// removeMarks also runs where nothing was adopted, since the run that did that may have been killed.
func removeMarks(p *plan.Plan) {
	marks := []string{folderListName}
	for _, name := range append([]string{source.Loopback, source.Portmap}, config.SecretNames...) {
		marks = append(marks, receiptOf(name))
	}
	for _, folder := range p.ListedFolders() {
		for _, mark := range marks {
			if !disk.IsReadOnly(folder.Dir) {
				folder.Remove(mark, "the manifest has taken its place")
			}
		}
	}
}
