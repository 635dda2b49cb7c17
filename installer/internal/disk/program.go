package disk

import (
	"bytes"
	"debug/buildinfo"
	"strings"

	"github.com/opencontrail/cni/internal/program"
)

const pluginPackage = "/plugins/opencontrail"

func examine(data []byte) (whole, isBuild bool) {
	if !program.IsWhole(bytes.NewReader(data), int64(len(data))) {
		return false, false
	}
	info, err := buildinfo.Read(bytes.NewReader(data))
	return true, err == nil && strings.HasSuffix(info.Path, pluginPackage)
}

// IsProgram reports whether f is a script, or a program that is not cut short.
func (f *File) IsProgram() bool { return f != nil && f.whole }

// IsBuild reports whether f is a whole build of this plugin, of any version.
func (f *File) IsBuild() bool { return f != nil && f.isBuild }

// IsOtherProgram reports whether f is a symlink, or a whole program that is no build of
// this plugin. A binary that its own installer is still copying is neither.
func (f *File) IsOtherProgram() bool { return f != nil && (f.Link != "" || f.whole && !f.isBuild) }
