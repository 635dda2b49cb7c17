package main

import (
	"fmt"
	"os"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/opencontrail/cni/installer/internal/config"
	"github.com/opencontrail/cni/installer/internal/node"
)

const program = "opencontrail-installer"

var version = "dev"

type cli struct {
	// Contrail sites already use OPENCONTRAIL_VERSION for their release.
	Version kong.VersionFlag `env:"-" help:"Print the version."`

	Install   installCmd   `cmd:"" help:"Place the plugin, loopback, portmap and the config on a node."`
	Verify    verifyCmd    `cmd:"" help:"Fail if install, given the same settings, would change anything, or if no pod can start."`
	Uninstall uninstallCmd `cmd:"" help:"Remove the config and the plugin, and put back what they replaced."`
	Render    renderCmd    `cmd:"" help:"Print a config, a manifest or the kubelet's flags."`
}

func newParser() *kong.Kong {
	var commands cli
	commands.Install.Setup.Network.Keys = config.KeyFlags()
	commands.Verify.Setup.Network.Keys = config.KeyFlags()
	commands.Render.Config.Network.Keys = config.KeyFlags()
	commands.Render.NetworkConf.Network.Keys = config.KeyFlags()
	return kong.Must(&commands,
		kong.Name(program),
		kong.Description("Install the OpenContrail CNI plugin on a node."),
		kong.DefaultEnvars(variablePrefix),
		kong.Vars{"version": program + " " + version, "confName": node.UsualConfName},
		kong.ConfigureHelp(kong.HelpOptions{NoExpandSubcommands: true}),
	)
}

func main() {
	// A folder must be 0755 from the moment it exists: no later run would
	// know that a killed one had yet to set its mode.
	syscall.Umask(0o022)

	parser := newParser()
	warn(unknownVariables(parser.Model, os.Environ())...)
	ctx, err := parser.Parse(os.Args[1:])
	parser.FatalIfErrorf(err)
	parser.FatalIfErrorf(ctx.Run())
}

func warn(messages ...string) {
	for _, message := range messages {
		fmt.Fprintf(os.Stderr, "%s: warning: %s\n", program, message)
	}
}
