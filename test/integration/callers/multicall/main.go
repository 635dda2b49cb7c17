// Command multicall imitates k3s's one program for all plugins, which goes by the name that it is run under.
package main

import (
	"log"
	"os"
	"path/filepath"

	"github.com/containernetworking/cni/pkg/version"
)

func main() {
	if name := filepath.Base(os.Args[0]); name != "loopback" {
		log.Fatalf("there is no plugin %q", name)
	}
	if err := version.All.Encode(os.Stdout); err != nil {
		log.Fatal(err)
	}
}
