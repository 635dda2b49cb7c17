package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

const versionTimeout = 10 * time.Second

// planLoopback leaves a working loopback alone, since other plugins share it.
func (s *sources) planLoopback(p *plan, n *node) error {
	path := n.bin(loopbackName)
	fault, err := n.loopbackFault()
	if err != nil {
		return err
	}
	if fault == "" && !s.ReplaceLoopback {
		p.removeTemp(path)
		return nil
	}
	if s.offline && s.CNIArchive != "" {
		if fault == "" {
			return nil // only the archive could tell whether this one came from it
		}
		return fmt.Errorf("%s: %s", path, fault)
	}
	loopback, others, err := s.standardPlugins()
	if err != nil {
		return err
	}
	// Loopback comes last, so that the next run finishes an interrupted unpacking.
	for _, other := range others {
		if !exists(n.bin(other.name)) {
			p.write(n.bin(other.name), other.file, "missing")
		}
	}
	have, err := inspect(path)
	if err != nil {
		return err
	}
	if have.foreign() || exists(path+displacedExt) {
		return p.place(path, loopback)
	}
	return p.ensure(path, loopback)
}

// loopbackFault says what is wrong with the node's loopback, or returns "".
func (n *node) loopbackFault() (string, error) {
	path, err := n.follow(n.bin(loopbackName))
	if errors.Is(err, syscall.ELOOP) {
		return "a loop of symlinks", nil
	}
	if err != nil {
		return "", err
	}
	have, err := inspect(path)
	switch {
	case err != nil:
		return "", err
	case have == nil:
		return "missing", nil
	case have.mode&0o100 == 0:
		return "not executable", nil
	case !isWhole(have.data):
		return "not a whole program", nil
	}
	return askVersion(path), nil
}

func askVersion(path string) (fault string) {
	ctx, cancel := context.WithTimeout(context.Background(), versionTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, path)
	// Old plugins insist on every variable, even for VERSION.
	cmd.Env = []string{"CNI_COMMAND=VERSION", "CNI_CONTAINERID=none", "CNI_NETNS=none", "CNI_IFNAME=lo", "CNI_PATH=none"}
	cmd.Stdin = strings.NewReader(`{"cniVersion":"0.3.1"}`)
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	if errors.Is(err, fs.ErrNotExist) {
		// The file is whole, and what is missing is its interpreter: our image
		// has no libc and no shell, whereas the node has.
		return ""
	}
	if err != nil {
		return "fails to answer VERSION: " + err.Error()
	}
	var reply struct{ SupportedVersions []string }
	if json.Unmarshal(out, &reply) != nil || len(reply.SupportedVersions) == 0 {
		return "lists no CNI version"
	}
	return ""
}
