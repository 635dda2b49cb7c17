package vrouter

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/opencontrail/cni/internal/wholefile"
)

// PortDir is a folder of port files. When the agent restarts, it plugs again
// every port whose file is there and whose link still exists.
//
// Callers that write or remove the same port's file must exclude each other.
type PortDir string

// DefaultPortDir is the folder that an agent reads.
const DefaultPortDir PortDir = "/var/lib/contrail/ports"

// Path is where a port's file lives.
func (d PortDir) Path(id string) string { return filepath.Join(string(d), id) }

// Write stores a port's file, whole or not at all.
func (d PortDir) Write(port Port) error {
	data, err := port.encode()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(string(d), 0o755); err != nil {
		return err
	}
	return wholefile.Write(d.Path(port.ID), append(data, '\n'), 0o644)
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

// Remove deletes a port's file, if there is one.
func (d PortDir) Remove(id string) error {
	if err := checkUUID("port", id); err != nil {
		return err
	}
	return wholefile.Remove(d.Path(id))
}

// List returns the uuid of every port that has a file, whoever wrote it.
func (d PortDir) List() ([]string, error) {
	entries, err := os.ReadDir(string(d))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var ids []string
	for _, entry := range entries {
		if entry.Type().IsRegular() && IsUUID(entry.Name()) {
			ids = append(ids, entry.Name())
		}
	}
	return ids, err
}
