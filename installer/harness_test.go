package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// The tests run the real binary. None is parallel: a fork while another test
// writes a program would make running that program fail with ETXTBSY.

const (
	pluginPath   = "opt/cni/bin/opencontrail"
	officialPath = "opt/cni/bin/contrail-k8s-cni"
	loopbackPath = "opt/cni/bin/loopback"
	portmapPath  = "opt/cni/bin/portmap"
	confPath     = "etc/cni/net.d/11-opencontrail.conf"
	conflistPath = confPath + "list"
	manifestPath = "var/lib/opencontrail-cni/manifest.json"

	flannelConf = `{"cniVersion":"0.3.1","name":"cbr0","type":"flannel"}`
	// otherPlugin stands for anybody else's working plugin.
	otherPlugin = "#!/bin/sh\necho '{\"supportedVersions\":[\"0.3.1\"]}'\n"
	// suppliedPlugin speaks every version.
	suppliedPlugin = "#!/bin/sh\necho '{\"supportedVersions\":[\"0.1.0\",\"0.2.0\",\"0.3.0\",\"0.3.1\",\"0.4.0\",\"1.0.0\",\"1.1.0\"]}'\n"

	builtVar    = "INSTALLER_TEST_BUILT"
	readOnlyVar = "INSTALLER_TEST_READ_ONLY"
)

var (
	installerBinary string
	// olderPlugin is a whole build of ours that differs from the current one.
	ourPlugin, olderPlugin, ourLoopback, ourPortmap string
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(readOnlyVar); dir != "" {
		log.Fatal(execReadOnly(dir, os.Args[1:]))
	}
	if dir := os.Getenv(builtVar); dir != "" {
		if err := load(dir); err != nil {
			log.Fatal(err)
		}
		m.Run()
		return
	}
	dir, err := os.MkdirTemp("", "installer-test-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	if err := build(dir); err != nil {
		log.Panic(err)
	}
	m.Run()
}

func build(dir string) error {
	cmd := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w -X main.version=v9.8.7", "-o", dir+"/",
		".", "../plugins/opencontrail", "github.com/containernetworking/plugins/plugins/main/loopback",
		"github.com/containernetworking/plugins/plugins/meta/portmap")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return load(dir)
}

func load(dir string) error {
	installerBinary = filepath.Join(dir, "installer")
	for name, content := range map[string]*string{"opencontrail": &ourPlugin, "loopback": &ourLoopback, "portmap": &ourPortmap} {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		*content = string(data)
	}
	olderPlugin = ourPlugin + "older"
	return nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func source(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}
