package program

import (
	"io/fs"
	"sync"
	"syscall"
)

// identity changes whenever a file is replaced or written to.
type identity struct {
	device, inode     uint64
	size              int64
	modified, changed syscall.Timespec
}

func identityOf(info fs.FileInfo) identity {
	stat := info.Sys().(*syscall.Stat_t)
	return identity{stat.Dev, stat.Ino, stat.Size, stat.Mtim, stat.Ctim}
}

type answer struct {
	of  identity
	out []byte
	err error
}

// answers holds the last answer to each question, so that a daemon's idle pass runs and reads no program.
var answers = struct {
	sync.Mutex
	to map[question]answer
}{to: map[question]answer{}}

func recall(q question, info fs.FileInfo) (answer, bool) {
	answers.Lock()
	defer answers.Unlock()
	known, ok := answers.to[q]
	return known, ok && known.of == identityOf(info)
}

func remember(q question, info fs.FileInfo, out []byte, err error) {
	answers.Lock()
	defer answers.Unlock()
	answers.to[q] = answer{identityOf(info), out, err}
}
