package configapi

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// readFile reads a regular file of at most limit bytes. A config chose the path, so
// it opens no device or pipe, and reads nothing of a kernel file, whose size is zero.
func readFile(path string, flags int, limit int64) ([]byte, fs.FileInfo, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, nil, fmt.Errorf("%s is not a file", path)
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|flags, 0)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, nil, err
	}
	if info.Size() > limit {
		return nil, nil, fmt.Errorf("%s is larger than the limit of %d bytes", path, limit)
	}
	data, err := io.ReadAll(io.LimitReader(file, info.Size()))
	return data, info, err
}
