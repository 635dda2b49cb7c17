package vrouter

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/opencontrail/cni/internal/wholefile"
)

// PortDir is a folder of port files. When the agent restarts, it plugs again
// every port whose file is there and whose link still exists.
//
// Callers that write or remove the same port's file must exclude each other.
type PortDir string

// Path is where a port's file lives.
func (d PortDir) Path(id string) string { return filepath.Join(string(d), id) }

// Write stores a port's file, whole or not at all. It does not wait for the disk,
// since no link outlasts a power cut.
func (d PortDir) Write(port Port) error {
	data, err := port.encode()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(string(d), 0o755); err != nil {
		return err
	}
	return wholefile.WriteUnsynced(d.Path(port.ID), append(data, '\n'), 0o644)
}

// Read loads a port's file. If there is none, the error is fs.ErrNotExist.
func (d PortDir) Read(id string) (Port, error) {
	if err := checkUUID("port", id); err != nil {
		return Port{}, err
	}
	data, err := os.ReadFile(d.Path(id))
	if err != nil {
		return Port{}, err
	}
	var content portJSON
	if err := json.Unmarshal(data, &content); err != nil {
		return Port{}, fmt.Errorf("%s: %w", d.Path(id), err)
	}
	port, err := content.port()
	if err != nil {
		return Port{}, fmt.Errorf("%s: %w", d.Path(id), err)
	}
	return port, nil
}

// IsTorn reports whether a port's file is there and is not JSON, as after a power cut.
func (d PortDir) IsTorn(id string) bool {
	data, err := os.ReadFile(d.Path(id))
	return err == nil && !json.Valid(data)
}

// Remove deletes a port's file, if there is one.
func (d PortDir) Remove(id string) error {
	if err := checkUUID("port", id); err != nil {
		return err
	}
	return wholefile.Remove(d.Path(id))
}

// List returns the uuid of every port that has a file, whoever wrote it, or a half-written one.
func (d PortDir) List() ([]string, error) {
	entries, err := os.ReadDir(string(d))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var ids []string
	for _, entry := range entries {
		if id := wholefile.Target(entry.Name()); entry.Type().IsRegular() && IsUUID(id) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), err
}
