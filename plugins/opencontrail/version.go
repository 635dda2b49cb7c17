package main

import (
	"encoding/json"
	"os"
	"slices"

	cniversion "github.com/containernetworking/cni/pkg/version"
	"golang.org/x/sys/unix"
)

// printVersions answers VERSION, in the version asked for if we have it.
func printVersions(c *call) error {
	// A person at a terminal sends no config, and should not be left waiting.
	if !stdinIsTerminal() {
		_, _ = c.readStdin()
	}
	supported := cniversion.All.SupportedVersions()
	if !slices.Contains(supported, c.cniVersion) {
		c.cniVersion = cniversion.Current()
	}
	return json.NewEncoder(os.Stdout).Encode(struct {
		CNIVersion string   `json:"cniVersion"`
		Supported  []string `json:"supportedVersions"`
	}{c.cniVersion, supported})
}

func stdinIsTerminal() bool {
	_, err := unix.IoctlGetTermios(int(os.Stdin.Fd()), unix.TCGETS)
	return err == nil
}
