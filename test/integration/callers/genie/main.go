// Command genie stands in for CNI-Genie in tests. It passes one call on to the
// plugin that the config names, which then has a parent process of this name.
package main

import (
	"bytes"
	"encoding/json"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/containernetworking/cni/pkg/invoke"
)

func main() {
	if err := delegate(); err != nil {
		log.Fatal(err)
	}
}

func delegate() error {
	stdin, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	var config struct{ Type string }
	if err := json.Unmarshal(stdin, &config); err != nil {
		return err
	}
	plugin, err := invoke.FindInPath(config.Type, filepath.SplitList(os.Getenv("CNI_PATH")))
	if err != nil {
		return err
	}
	cmd := exec.Command(plugin)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(stdin), os.Stdout, os.Stderr
	return cmd.Run()
}
