// Command confine is for "go test -exec". It confines the tests of the modules
// that do not depend on this one, and so cannot call confine.Tests.
package main

import (
	"errors"
	"os"
	"syscall"

	"github.com/opencontrail/cni/test/confine"
)

func main() {
	if len(os.Args) < 2 {
		confine.Exit(errors.New("usage: confine TEST_BINARY [FLAG...]"))
	}
	binary := os.Args[1]
	confine.Tests(binary)
	confine.Exit(syscall.Exec(binary, os.Args[1:], os.Environ()))
}
